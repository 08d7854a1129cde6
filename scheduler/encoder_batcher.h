#ifndef TENON_SCHEDULER_ENCODER_BATCHER_H_
#define TENON_SCHEDULER_ENCODER_BATCHER_H_

#include <cstdint>
#include <deque>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "common/ir.h"
#include "scheduler/batch_policy.h"
#include "scheduler/clock.h"
#include "scheduler/scheduler.pb.h"
#include "scheduler/sequence.h"

namespace tenon::scheduler {

// The batching policy for an encoder: whole sequences, until the step is full.
// Nothing is kept between steps, so each step has all the slots and pages.
//
// Of the sequences that arrived as one group, only the first is in line. The
// next joins the end of the line when that one leaves it, so groups take turns
// and a large one delays a newcomer by one sequence.
class EncoderBatcher : public BatchPolicy {
 public:
  EncoderBatcher(const ir::StepLimits& limits, Clock clock);

  void Enqueue(Sequence& sequence) override;
  void Remove(Sequence& sequence) override;
  Batch Next() override;
  void PutBack(Sequence& sequence) override;
  Batch NextFor(Sequence& sequence) override;
  int32_t num_waiting() const override { return num_waiting_; }
  int64_t waiting_bytes() const override { return waiting_bytes_; }
  void Describe(v1::Stats& stats) const override;

 private:
  void JoinLine(Sequence& sequence);
  void Dequeue(Sequence& sequence);
  // These two return false if the batch has no room for it.
  bool Admit(Sequence& sequence, Batch& batch);
  bool AddToBatch(Sequence& sequence, Batch& batch) const;

  const ir::StepLimits limits_;
  const Clock clock_;
  // The waiting sequences, by Sequence::group. None is empty.
  absl::flat_hash_map<int64_t, std::deque<Sequence*>> groups_;
  // The first of each group.
  std::set<Sequence*, ByRank> line_;
  int64_t turns_ = 0;
  int32_t num_waiting_ = 0;
  int32_t num_running_ = 0;
  int64_t waiting_bytes_ = 0;
  int64_t prompt_tokens_ = 0;
};

}  // namespace tenon::scheduler

#endif  // TENON_SCHEDULER_ENCODER_BATCHER_H_
