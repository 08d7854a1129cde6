#include "benchmarks/loadgen/recorder.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace tenon::loadgen {

Nanos Recorder::BeginRun(const Plan& plan, double keep_response_probability) {
  const std::lock_guard lock(mutex_);
  run_.plan = plan;
  run_.start_time = absl::Now();
  random_.seed(plan.settings.accuracy_log_rng_seed);
  keeps_response_ = std::bernoulli_distribution(keep_response_probability);
  run_.origin = clock_.Now();
  return run_.origin;
}

Run Recorder::EndRun() {
  const std::lock_guard lock(mutex_);
  run_.end_time = absl::Now();
  const SampleId next_id = run_.first_id + std::ssize(run_.samples);
  return std::exchange(run_, Run{.first_id = next_id});
}

void Recorder::AddQuery(absl::Span<const SampleIndex> indices, Nanos scheduled,
                        Nanos issued, std::vector<QuerySample>& batch) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < indices.size(); ++i) {
    batch.push_back({run_.first_id + std::ssize(run_.samples), indices[i]});
    run_.samples.push_back({.scheduled = scheduled - run_.origin,
                            .issued = issued - run_.origin,
                            .index = indices[i],
                            .starts_query = i == 0,
                            .keeps_response = keeps_response_(random_)});
  }
  num_pending_ += std::ssize(indices);
}

int64_t Recorder::NumPending() const {
  const std::lock_guard lock(mutex_);
  return num_pending_;
}

bool Recorder::WaitUntilIdle(Nanos timeout) {
  std::unique_lock lock(mutex_);
  return idle_.wait_for(lock, std::chrono::nanoseconds(timeout),
                        [this] { return num_pending_ == 0; });
}

void Recorder::LogError(std::string message) {
  const std::lock_guard lock(mutex_);
  AddError(std::move(message));
}

ErrorList Recorder::errors() const {
  const std::lock_guard lock(mutex_);
  return errors_;
}

void Recorder::FirstToken(SampleId id, std::string_view data) {
  const Nanos now = clock_.Now();
  const std::lock_guard lock(mutex_);
  SampleRecord* sample = FindPending(id);
  if (sample == nullptr) return;
  if (sample->has_first_token) {
    AddError(absl::StrCat("Sample ", id, " had a second first token."));
    return;
  }
  sample->has_first_token = true;
  sample->first_token = now - run_.origin;
  if (sample->keeps_response) run_.responses[id].first_token_data = data;
}

void Recorder::Complete(SampleId id, std::string_view data,
                        int32_t num_tokens) {
  const Nanos now = clock_.Now();
  const std::lock_guard lock(mutex_);
  SampleRecord* sample = End(id, Outcome::kCompleted, now);
  if (sample == nullptr) return;
  sample->num_tokens = std::max(0, num_tokens);
  if (sample->keeps_response) run_.responses[id].data = data;

  const Settings& settings = run_.plan.settings;
  if (!settings.use_token_latencies) return;
  if (num_tokens < 1) {
    AddError(absl::StrCat("Sample ", id, " completed with ", num_tokens,
                          " tokens; at least 1 is needed."));
  }
  if (!sample->has_first_token && settings.scenario != Scenario::kOffline) {
    AddError(absl::StrCat("Sample ", id, " completed before its first token."));
  }
}

void Recorder::Fail(SampleId id, std::string_view reason) {
  const Nanos now = clock_.Now();
  const std::lock_guard lock(mutex_);
  if (End(id, Outcome::kFailed, now) == nullptr) return;
  AddError(absl::StrCat("Sample ", id, " failed: ", reason));
}

void Recorder::Cancel(SampleId id) {
  const Nanos now = clock_.Now();
  const std::lock_guard lock(mutex_);
  End(id, Outcome::kCancelled, now);
}

SampleRecord* Recorder::FindPending(SampleId id) {
  if (id < 0 || id - run_.first_id >= std::ssize(run_.samples)) {
    AddError(absl::StrCat("Sample ", id, " was never issued."));
    return nullptr;
  }
  if (id < run_.first_id ||
      run_.samples[id - run_.first_id].outcome != Outcome::kPending) {
    AddError(absl::StrCat("Sample ", id, " had already ended."));
    return nullptr;
  }
  return &run_.samples[id - run_.first_id];
}

SampleRecord* Recorder::End(SampleId id, Outcome outcome, Nanos now) {
  SampleRecord* sample = FindPending(id);
  if (sample == nullptr) return nullptr;
  sample->outcome = outcome;
  // Another thread may have read the clock later, and taken the lock sooner.
  sample->ended = std::max(now - run_.origin, sample->first_token);
  if (outcome != Outcome::kCompleted) run_.responses.erase(id);
  if (--num_pending_ == 0) idle_.notify_one();
  return sample;
}

void Recorder::AddError(std::string message) {
  if (++errors_.count <= ErrorList::kMaxMessages) {
    errors_.messages.push_back(std::move(message));
  }
}

}  // namespace tenon::loadgen
