#include "gateway/jinja/budget.h"

#include <cstddef>

#include "gateway/jinja/error.h"

namespace tenon::gateway::jinja {
namespace {

thread_local Budget* current = nullptr;

}  // namespace

Budget::Budget(const Limits& limits) : limits_(limits) { current = this; }

Budget::~Budget() { current = nullptr; }

Limits Budget::limits() {
  return current == nullptr ? Limits() : current->limits_;
}

void Budget::Spend(size_t steps) {
  if (current == nullptr) return;
  if (steps > current->limits_.max_steps - current->steps_) {
    Fail("rendering takes more than ", current->limits_.max_steps, " steps");
  }
  current->steps_ += steps;
}

void Budget::CheckStringSize(size_t bytes) {
  const size_t most = limits().max_string_bytes;
  if (bytes <= most) return;
  if (most % (1 << 20) != 0) Fail("the text is longer than ", most, " bytes");
  Fail("the text is longer than ", most >> 20, " MiB");
}

void Budget::CheckRoomFor(size_t bytes) {
  if (current != nullptr && bytes > kMaxLiveBytes - current->live_bytes_) {
    Fail("rendering takes more than ", kMaxLiveBytes >> 20, " MiB of memory");
  }
}

Reservation::Reservation(size_t bytes) : budget_(current) { Grow(bytes); }

Reservation::~Reservation() {
  if (budget_ != nullptr) budget_->live_bytes_ -= bytes_;
}

void Reservation::Grow(size_t bytes) {
  if (budget_ == nullptr) return;
  Budget::CheckRoomFor(bytes);
  Budget::SpendOnCopy(bytes);
  budget_->live_bytes_ += bytes;
  bytes_ += bytes;
}

}  // namespace tenon::gateway::jinja
