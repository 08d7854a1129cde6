#include "scheduler/batcher.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "common/index.h"
#include "common/step_buffers.h"

namespace tenon::scheduler {
namespace {

constexpr int kUsualAdmissions = 16;

// Beside this many unfinished prompts, no row of logits is kept for the queue.
// More scored prompts would only divide the same rows into smaller chunks.
constexpr int kMaxOpenPrompts = 8;

// The first byte of a salt: long and short sequences rotate their keys
// differently, so they must not share pages.
constexpr char kShortMark = 's';
constexpr char kLongMark = 'l';

void Reserve(Batch& batch, int chunks) {
  batch.sampling.reserve(chunks);
  batch.step.mutable_slots()->Reserve(chunks);
  batch.step.mutable_first_positions()->Reserve(chunks);
  batch.step.mutable_token_counts()->Reserve(chunks);
  batch.step.mutable_samples()->Reserve(chunks);
  batch.step.mutable_tokens()->Reserve(chunks);
}

}  // namespace

Batcher::Batcher(const ir::StepLimits& limits, const StepBudget& budget,
                 bool prefix_cache)
    : page_size_(limits.page_size()),
      num_pages_(limits.num_pages()),
      max_outputs_(limits.max_sequences()),
      longest_short_(limits.longest_short_sequence() > 0
                         ? limits.longest_short_sequence()
                         : INT32_MAX),
      budget_(budget),
      prefix_cache_(prefix_cache),
      pool_(num_pages_, page_size_),
      free_slots_(limits.max_sequences()) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
}

void Batcher::Enqueue(Sequence& sequence) {
  if (longest_short_ != INT32_MAX)
    sequence.cache_salt.insert(0, 1, sequence.is_long ? kLongMark : kShortMark);
  Requeue(sequence);
}

void Batcher::Requeue(Sequence& sequence) {
  sequence.state = Sequence::State::kWaiting;
  waiting_.insert(&sequence);
  waiting_bytes_ += sequence.RequestBytes();
}

void Batcher::Dequeue(Sequence& sequence) {
  waiting_.erase(&sequence);
  waiting_bytes_ -= sequence.RequestBytes();
}

void Batcher::Remove(Sequence& sequence) {
  if (sequence.state == Sequence::State::kRunning) {
    running_.erase(std::ranges::lower_bound(running_, &sequence, ByRank()));
    Vacate(sequence);
  } else {
    Dequeue(sequence);
  }
  sequence.state = Sequence::State::kEnded;
}

void Batcher::Distrust(Sequence& sequence) {
  pool_.Withdraw(sequence.pages);
  // With nothing scheduled, nothing is published when it leaves.
  sequence.scheduled = 0;
}

Batch Batcher::Next() {
  // In a page's worth of steps every sequence grows, and the forecast with it.
  if (++batches_ % page_size_ == 0) spare_pages_ = 0;
  Batch batch;
  Reserve(batch, running_.size() + kUsualAdmissions);
  const int64_t earlier_preemptions = preemptions_;
  std::vector<Sequence*> prompts;
  // Preemption takes only from the end of running_, which is still ahead.
  for (size_t i = 0; i < running_.size(); ++i) {
    PrefetchAhead(running_, i);
    Sequence& sequence = *running_[i];
    if (sequence.IsComplete() || sequence.IsHeld()) continue;
    if (sequence.unscheduled() > 1) {
      prompts.push_back(&sequence);
    } else if (sequence.scheduled == longest_short_ && !sequence.is_long) {
      // All its keys are about to be wrong. It becomes long when it is admitted
      // again.
      PutBack(*running_[i--]);
    } else if (MakeRoomForToken(sequence, batch)) {
      batch.work.AddDecode(sequence.scheduled);
      AddChunk(sequence, 1, batch);
    }
  }
  if (ContinuePrompts(prompts, batch) && preemptions_ == earlier_preemptions) {
    std::optional<PageForecast> forecast;
    while (AdmitNext(batch, forecast)) {
    }
  }
  if (!batch.scoring.empty())
    batch.step.mutable_scores()->Resize(batch.step.slots_size(), false);
  return batch;
}

bool Batcher::MakeRoomForToken(Sequence& sequence, Batch& batch) {
  if (sequence.scheduled < std::ssize(sequence.pages.pages) * page_size_)
    return true;
  while (pool_.available() == 0) {
    PreemptLast();
    if (sequence.state != Sequence::State::kRunning) return false;
  }
  pool_.Grow(sequence.pages);
  batch.step.add_page_slots(sequence.slot);
  batch.step.add_pages(sequence.pages.pages.back());
  return true;
}

// It keeps its tokens, and later recomputes whatever the cache has lost.
void Batcher::PreemptLast() {
  Sequence& sequence = *running_.back();
  running_.pop_back();
  Vacate(sequence);
  Requeue(sequence);
  ++preemptions_;
}

void Batcher::PutBack(Sequence& sequence) {
  running_.erase(std::ranges::lower_bound(running_, &sequence, ByRank()));
  Vacate(sequence);
  Requeue(sequence);
}

void Batcher::ForgetPages() { pool_.EvictAll(); }

Batch Batcher::NextFor(Sequence& sequence) {
  only_ = &sequence;
  Batch batch = Next();
  only_ = nullptr;
  return batch;
}

void Batcher::Vacate(Sequence& sequence) {
  Publish(sequence);
  pool_.Release(sequence.pages);
  free_slots_.push_back(sequence.slot);
  sequence.scheduled = 0;
}

bool Batcher::HasSlotForQueue() const {
  return !waiting_.empty() &&
         std::ssize(running_) < budget_.limits().batch_size;
}

// A step has a row of logits for each slot, so every prompt can have one.
bool Batcher::ContinuePrompts(const std::vector<Sequence*>& prompts,
                              Batch& batch) {
  int32_t kept_rows = prompts.size();
  if (kept_rows < kMaxOpenPrompts && HasSlotForQueue()) ++kept_rows;
  for (Sequence* sequence : prompts) {
    if (!Prefill(*sequence, --kept_rows, batch)) return false;
  }
  return true;
}

// Returns whether another may follow.
bool Batcher::AdmitNext(Batch& batch, std::optional<PageForecast>& forecast) {
  if (!HasSlotForQueue()) return false;
  Sequence& sequence = only_ != nullptr ? *only_ : **waiting_.begin();
  if (sequence.state != Sequence::State::kWaiting) return false;
  // It was preempted, and its latest token is still being sampled.
  if (sequence.pending > 0) return false;
  if (FreeOutputs(batch) == 0 || budget_.PrefillTokens(batch.work, 0, 1) == 0)
    return false;
  if (sequence.tokens.size() > longest_short_) {
    sequence.is_long = true;
    sequence.cache_salt.front() = kLongMark;
  }

  // A long prefix is slow to look up, so a sequence that did not fit is first
  // tried with what it found last time.
  if (sequence.lacked_pages && !Fits(sequence, forecast)) return false;

  // A token whose logits are needed must run even if it is cached.
  const absl::Span<const int32_t> tokens = sequence.tokens.All();
  std::vector<int32_t> prefix = pool_.FindPrefix(
      tokens.first(sequence.IsScoring() ? sequence.scored : tokens.size() - 1),
      sequence.cache_salt);
  const int32_t pages = PagesFor(tokens.size());
  sequence.borrowed_pages = prefix.size() - pool_.CountAvailable(prefix);
  sequence.lacked_pages = !Fits(sequence, forecast);
  if (sequence.lacked_pages) return false;
  const int32_t own_pages = pages - sequence.borrowed_pages;
  const int32_t growth = ExpectedGrowth(sequence, pages);
  spare_pages_ -= own_pages + growth;
  if (forecast.has_value()) forecast->Add(own_pages, growth);

  Dequeue(sequence);
  running_.insert(std::ranges::upper_bound(running_, &sequence, ByRank()),
                  &sequence);
  sequence.state = Sequence::State::kRunning;
  sequence.slot = free_slots_.back();
  free_slots_.pop_back();
  sequence.scheduled = prefix.size() * page_size_;
  sequence.pages = pool_.Share(std::move(prefix));
  while (std::ssize(sequence.pages.pages) < pages) pool_.Grow(sequence.pages);
  if (sequence.cached_tokens < 0) {
    sequence.cached_tokens = sequence.scheduled;
    prompt_tokens_ += sequence.prompt_length;
    cached_prompt_tokens_ += sequence.cached_tokens;
  }

  kernels::v1::Step::Start& start = *batch.step.add_starts();
  start.set_slot(sequence.slot);
  *start.mutable_sampling() = sequence.sampling;
  start.set_prompt_length(sequence.prompt_length);
  start.set_is_long(sequence.is_long);
  for (const int32_t page : sequence.pages.pages) {
    batch.step.add_page_slots(sequence.slot);
    batch.step.add_pages(page);
  }
  return Prefill(sequence, /*kept_rows=*/0, batch);
}

bool Batcher::Fits(const Sequence& sequence,
                   std::optional<PageForecast>& forecast) {
  if (running_.empty()) return true;
  const int32_t pages = PagesFor(sequence.tokens.size());
  const int32_t own_pages = pages - sequence.borrowed_pages;
  const int32_t growth = ExpectedGrowth(sequence, pages);
  if (own_pages > pool_.available()) return false;
  if (own_pages + growth <= spare_pages_) return true;

  if (!forecast.has_value()) forecast = ForecastRunning();
  spare_pages_ = pool_.available() - forecast->PeakGrowth();
  PageForecast with_sequence = *forecast;
  with_sequence.Add(own_pages, growth);
  return own_pages + with_sequence.PeakGrowth() <= pool_.available();
}

PageForecast Batcher::ForecastRunning() const {
  PageForecast forecast;
  for (const Sequence* sequence : running_) {
    const int32_t held = sequence->pages.pages.size();
    forecast.Add(held - sequence->borrowed_pages,
                 ExpectedGrowth(*sequence, held));
  }
  return forecast;
}

bool Batcher::Prefill(Sequence& sequence, int32_t kept_rows, Batch& batch) {
  const int32_t left = sequence.unscheduled();
  int32_t wanted = left;
  bool scores = false;
  if (sequence.IsScoring()) {
    // After a preemption it first catches up with the scores that it has.
    scores = sequence.scheduled == sequence.scored;
    wanted = scores ? std::min(left, FreeOutputs(batch) - kept_rows)
                    : sequence.scored - sequence.scheduled;
  }
  const int32_t granted =
      budget_.PrefillTokens(batch.work, sequence.scheduled, wanted);
  if (granted > 0) {
    batch.work.AddPrefill(sequence.scheduled, granted);
    if (scores) AddScores(sequence, std::min(granted, left - 1), batch);
    AddChunk(sequence, granted, batch);
    // What it generates is published when it leaves, in one go.
    Publish(sequence);
  }
  return granted == wanted;
}

void Batcher::AddScores(Sequence& sequence, int32_t num_tokens, Batch& batch) {
  kernels::v1::Step& step = batch.step;
  step.mutable_scores()->Resize(step.slots_size(), false);
  step.add_scores(true);
  const auto successors = sequence.tokens.All().begin() + sequence.scored + 1;
  step.mutable_scored_tokens()->Add(successors, successors + num_tokens);
  sequence.scored += num_tokens;
  ++sequence.pending_scores;
  batch.scoring.push_back({&sequence, num_tokens});
}

int32_t Batcher::FreeOutputs(const Batch& batch) const {
  return max_outputs_ - std::ssize(batch.sampling) -
         batch.step.scored_tokens_size();
}

void Batcher::AddChunk(Sequence& sequence, int32_t num_tokens, Batch& batch) {
  kernels::v1::Step& step = batch.step;
  const bool samples = num_tokens == sequence.unscheduled();
  step.add_slots(sequence.slot);
  step.add_first_positions(sequence.scheduled);
  step.add_token_counts(num_tokens);
  step.add_samples(samples);
  if (sequence.pending > 0) {
    step.add_tokens(kLastSampledToken);
  } else {
    const auto first = sequence.tokens.All().begin() + sequence.scheduled;
    step.mutable_tokens()->Add(first, first + num_tokens);
  }
  sequence.scheduled += num_tokens;
  if (samples) {
    ++sequence.pending;
    batch.sampling.push_back(&sequence);
    batch.has_logprobs |= sequence.wants_logprobs;
  }
}

void Batcher::Publish(Sequence& sequence) {
  if (!prefix_cache_) return;
  pool_.Publish(sequence.pages,
                sequence.tokens.All().subspan(0, sequence.scheduled),
                sequence.cache_salt);
}

int32_t Batcher::PagesFor(int32_t tokens) const {
  return CeilDiv(tokens, page_size_);
}

// The pages beyond `held` that it is likely to need. One that has passed the
// usual length is not assumed to end at once.
inline int32_t Batcher::ExpectedGrowth(const Sequence& sequence,
                                       int32_t held) const {
  int32_t remaining = sequence.max_tokens - sequence.generated();
  if (const std::optional<int32_t> usual = budget_.usual_output()) {
    remaining = std::min(
        remaining, std::max(*usual - sequence.generated(), CeilDiv(*usual, 2)));
  }
  // The last token is sampled, but never stored.
  return std::max(0, PagesFor(sequence.tokens.size() + remaining - 1) - held);
}

void Batcher::Describe(v1::Stats& stats) const {
  stats.set_waiting_requests(waiting_.size());
  stats.set_running_requests(running_.size());
  stats.set_used_pages(num_pages_ - pool_.available());
  stats.set_total_pages(num_pages_);
  stats.set_prompt_tokens(prompt_tokens_);
  stats.set_cached_prompt_tokens(cached_prompt_tokens_);
  stats.set_preemptions(preemptions_);
}

}  // namespace tenon::scheduler
