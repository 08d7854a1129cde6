#ifndef TENON_SCHEDULER_BATCHER_H_
#define TENON_SCHEDULER_BATCHER_H_

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "common/ir.h"
#include "scheduler/batch_policy.h"
#include "scheduler/page_forecast.h"
#include "scheduler/page_pool.h"
#include "scheduler/scheduler.pb.h"
#include "scheduler/sequence.h"
#include "scheduler/step_budget.h"

namespace tenon::scheduler {

// The batching policy for a decoder.
//
// Every running stream gets its next token, and what the budget leaves goes to
// prompts in order of rank. Nobody overtakes the head of the queue, and only
// the last in rank is preempted, so every request finishes.
//
// Steps run in order, so a page or a slot can be given to the next step as soon
// as it is released, and a page can be shared as soon as it is scheduled.
class Batcher : public BatchPolicy {
 public:
  // `budget` must outlive the batcher.
  Batcher(const ir::StepLimits& limits, const StepBudget& budget,
          bool prefix_cache);

  void Enqueue(Sequence& sequence) override;
  void Remove(Sequence& sequence) override;
  void Distrust(Sequence& sequence) override;
  Batch Next() override;
  void PutBack(Sequence& sequence) override;
  void ForgetPages() override;
  Batch NextFor(Sequence& sequence) override;
  int32_t num_waiting() const override { return waiting_.size(); }
  int64_t waiting_bytes() const override { return waiting_bytes_; }
  void Describe(v1::Stats& stats) const override;

 private:
  // Returns false if the sequence itself was preempted.
  bool MakeRoomForToken(Sequence& sequence, Batch& batch);
  void Requeue(Sequence& sequence);
  void Dequeue(Sequence& sequence);
  void PreemptLast();

  void Vacate(Sequence& sequence);
  bool HasSlotForQueue() const;
  // Returns whether the step's budget gave each prompt all that it could take.
  bool ContinuePrompts(const std::vector<Sequence*>& prompts, Batch& batch);
  bool AdmitNext(Batch& batch, std::optional<PageForecast>& forecast);
  // `forecast` is this batch's, made when first needed.
  bool Fits(const Sequence& sequence, std::optional<PageForecast>& forecast);
  PageForecast ForecastRunning() const;
  // Returns whether the step's budget gave it all that it could take. A scored
  // prompt leaves `kept_rows` rows of logits to those behind it.
  bool Prefill(Sequence& sequence, int32_t kept_rows, Batch& batch);
  // Asks for the scores of the chunk that is added next.
  static void AddScores(Sequence& sequence, int32_t num_tokens, Batch& batch);
  int32_t FreeOutputs(const Batch& batch) const;
  void AddChunk(Sequence& sequence, int32_t num_tokens, Batch& batch);
  void Publish(Sequence& sequence);
  int32_t PagesFor(int32_t tokens) const;
  int32_t ExpectedGrowth(const Sequence& sequence, int32_t held) const;

  const int32_t page_size_;
  const int32_t num_pages_;
  const int32_t max_outputs_;
  // INT32_MAX if no sequence is ever long.
  const int32_t longest_short_;
  const StepBudget& budget_;
  const bool prefix_cache_;
  PagePool pool_;
  std::vector<int32_t> free_slots_;
  std::set<Sequence*, ByRank> waiting_;
  int64_t waiting_bytes_ = 0;
  // During NextFor, the one sequence that may be admitted.
  Sequence* only_ = nullptr;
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
