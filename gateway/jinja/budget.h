// Bounds the time and memory that rendering takes, whatever the template and
// its input.

#ifndef TENON_GATEWAY_JINJA_BUDGET_H_
#define TENON_GATEWAY_JINJA_BUDGET_H_

#include <cstddef>

#include "gateway/jinja/error.h"
#include "gateway/jinja/limits.h"

namespace tenon::gateway::jinja {

inline constexpr size_t kMaxLiveBytes = size_t{256} << 20;
// Of a template's syntax, and of containers inside containers.
inline constexpr int kMaxNesting = 200;

// While it exists, a Budget pays for all that its thread does with values, so
// that no operation can forget to account for what it creates. Without one, as
// during parsing, nothing is charged.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  // Of this thread's Budget, or the defaults.
  static Limits limits();

  static void Spend(size_t steps);
  static void SpendOnScan(size_t bytes) { Spend(1 + bytes / 4); }
  static void SpendOnCopy(size_t bytes) { Spend(1 + bytes / 64); }

  // To be called before making a string or a list that can be much larger than
  // what it is made from.
  static void CheckStringSize(size_t bytes);
  static void CheckRoomFor(size_t bytes);

 private:
  friend class Reservation;

  const Limits limits_;
  size_t steps_ = 0;
  size_t live_bytes_ = 0;
};

// Memory that counts against the budget. Must not outlive it.
class Reservation {
 public:
  explicit Reservation(size_t bytes);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  void Grow(size_t bytes);

 private:
  Budget* budget_;
  size_t bytes_ = 0;
};

// Counts one level of nesting, for as long as it exists.
class Nesting {
 public:
  Nesting(int& depth, int limit, Location location) : depth_(depth) {
    if (depth >= limit) {
      FailAt(location, "the template nests deeper than ", limit, " levels");
    }
    ++depth;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

}  // namespace tenon::gateway::jinja

#endif  // TENON_GATEWAY_JINJA_BUDGET_H_
