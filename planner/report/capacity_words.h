// The wording of a Capacity that the terminal and the page share.

#ifndef TENON_PLANNER_REPORT_CAPACITY_WORDS_H_
#define TENON_PLANNER_REPORT_CAPACITY_WORDS_H_

#include <cstdint>
#include <string>

#include "planner/report/capacity.h"

namespace tenon::planner {

// Such as "1,024", or "7.5" for a fraction below 10.
std::string FormatAmount(double amount);

// Such as "8K" for 8,192 tokens, which is how --max-model-len takes it.
std::string FormatContext(int32_t tokens);

// Such as "12", "1,024+" for a full batch, and "-" for none.
std::string FormatUsers(const Capacity::Cell& cell);

// Sentences for below the tables. The first is empty if no cell fills a batch.
std::string ExplainFullBatch(const Capacity& capacity);
std::string ExplainSpeed(const Capacity& capacity);

}  // namespace tenon::planner

#endif  // TENON_PLANNER_REPORT_CAPACITY_WORDS_H_
