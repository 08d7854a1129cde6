#include "gateway/jinja/budget.h"

#include <cstddef>

#include "gateway/jinja/error.h"

namespace tenon::gateway::jinja {
namespace {

thread_local Budget* current = nullptr;

}  // namespace

Budget::Budget() { current = this; }

Budget::~Budget() { current = nullptr; }

void Budget::Spend(size_t steps) {
  if (current == nullptr) return;
  if (steps > kMaxSteps - current->steps_) {
    Fail("rendering takes more than ", kMaxSteps, " steps");
  }
  current->steps_ += steps;
}

void Budget::CheckStringSize(size_t bytes) {
  if (bytes > kMaxStringBytes) {
    Fail("the text is longer than ", kMaxStringBytes >> 20, " MiB");
  }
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
