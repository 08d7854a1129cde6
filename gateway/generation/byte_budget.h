#ifndef TENON_GATEWAY_GENERATION_BYTE_BUDGET_H_
#define TENON_GATEWAY_GENERATION_BYTE_BUDGET_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

namespace tenon::gateway {

// Lends out a number of bytes. Thread-safe.
class ByteBudget {
 public:
  // Gives its bytes back when destroyed. It may outlive the budget.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&&) = default;
    Lease& operator=(Lease other) noexcept {
      std::swap(used_, other.used_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Lease() {
      if (used_ != nullptr) *used_ -= bytes_;
    }

   private:
    friend class ByteBudget;

    std::shared_ptr<std::atomic<size_t>> used_;
    size_t bytes_ = 0;
  };

  explicit ByteBudget(size_t capacity) : capacity_(capacity) {}

  // Returns nothing if too few bytes are left. An unused budget grants any
  // size, so that a refusal is always worth a retry.
  std::optional<Lease> Reserve(size_t bytes) {
    size_t used = *used_;
    do {
      if (used > 0 && used + bytes > capacity_) return std::nullopt;
    } while (!used_->compare_exchange_weak(used, used + bytes));
    Lease lease;
    lease.used_ = used_;
    lease.bytes_ = bytes;
    return lease;
  }

 private:
  const size_t capacity_;
  const std::shared_ptr<std::atomic<size_t>> used_ =
      std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_BYTE_BUDGET_H_
