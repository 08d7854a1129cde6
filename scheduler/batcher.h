#ifndef TENON_SCHEDULER_BATCHER_H_
#define TENON_SCHEDULER_BATCHER_H_

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "common/ir.h"
#include "kernels/kernels.pb.h"
#include "scheduler/page_forecast.h"
#include "scheduler/page_pool.h"
#include "scheduler/scheduler.pb.h"
#include "scheduler/sequence.h"
#include "scheduler/step_budget.h"
#include "scheduler/step_cost_model.h"

namespace tenon::scheduler {

// A step, and what is needed to make sense of its result.
struct Batch {
  kernels::v1::Step step;
  // The sequences that it samples for, in order.
  std::vector<Sequence*> sampling;
  bool has_logprobs = false;
  StepWork work;
};

// The batching policy: which tokens go into the next step, in which pages.
//
// Every running stream gets its next token, and what the budget leaves goes to
// prompts in order of rank. Nobody overtakes the head of the queue, and only
// the last in rank is preempted, so every request finishes.
//
// Steps run in order, so a page or a slot can be given to the next step as soon
// as it is released, and a page can be shared as soon as it is scheduled.
class Batcher {
 public:
  // `budget` must outlive the batcher.
  Batcher(const ir::StepLimits& limits, const StepBudget& budget,
          bool prefix_cache);

  // The sequence must stay alive until it is removed, and fit in the pages.
  void Enqueue(Sequence& sequence);

  // Frees whatever it holds, and marks it as ended.
  void Remove(Sequence& sequence);

  // Keeps the pages of a sequence that has failed from being shared any
  // further. Remove must follow.
  void Distrust(Sequence& sequence);

  // Its step has no chunks if nothing can run. The results of all batches but
  // the last must have been applied to their sequences.
  Batch Next();

  int32_t num_waiting() const { return waiting_.size(); }
  int64_t waiting_bytes() const { return waiting_bytes_; }

  // Fills in the counts of requests, pages, prompt tokens and preemptions.
  void Describe(v1::Stats& stats) const;

 private:
  // Returns false if the sequence itself was preempted.
  bool MakeRoomForToken(Sequence& sequence, Batch& batch);
  void Dequeue(Sequence& sequence);
  void PreemptLast();
  void Vacate(Sequence& sequence);
  bool AdmitNext(Batch& batch, std::optional<PageForecast>& forecast);
  // `forecast` is this batch's, made when first needed.
  bool Fits(const Sequence& sequence, std::optional<PageForecast>& forecast);
  PageForecast ForecastRunning() const;
  // Returns whether all that is left of its prompt went into the batch.
  bool Prefill(Sequence& sequence, Batch& batch);
  void AddChunk(Sequence& sequence, int32_t num_tokens, Batch& batch);
  void Publish(Sequence& sequence);
  int32_t PagesFor(int32_t tokens) const;
  int32_t ExpectedGrowth(const Sequence& sequence, int32_t held) const;

  const int32_t page_size_;
  const int32_t num_pages_;
  const StepBudget& budget_;
  const bool prefix_cache_;
  PagePool pool_;
  std::vector<int32_t> free_slots_;
  std::set<Sequence*, ByRank> waiting_;
  int64_t waiting_bytes_ = 0;
  // In order of rank.
  std::vector<Sequence*> running_;
  // What a recent forecast left over at its peak, less all that those admitted
  // since may need. While it lasts, admission needs no new forecast.
  int64_t spare_pages_ = 0;
  int64_t batches_ = 0;
  int64_t prompt_tokens_ = 0;
  int64_t cached_prompt_tokens_ = 0;
  int64_t preemptions_ = 0;
};

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_BATCHER_H_
