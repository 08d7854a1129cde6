#include "benchmarks/loadgen/early_stopping.h"

#include <cmath>
#include <cstdint>

namespace tenon::loadgen {
namespace {

constexpr double kSignificance = 0.01;

// Whether a system that exactly meets the percentile would be unlikely to have
// as few as `t` of `n` queries over the bound.
bool IsSignificant(int64_t t, int64_t n, double p) {
  // From the mean upwards, the chance is about a half or more.
  if (t >= n * (1 - p)) return false;
  // Sums the binomial terms from the largest, k = t, until they vanish.
  double term = std::exp(std::lgamma(n + 1) - std::lgamma(t + 1) -
                         std::lgamma(n - t + 1) + t * std::log1p(-p) +
                         (n - t) * std::log(p));
  double chance = 0;
  for (int64_t k = t; k >= 0 && term > chance * 1e-17; --k) {
    chance += term;
    term *= k * p / ((n - k + 1) * (1 - p));
  }
  return chance < kSignificance;
}

// The least positive number for which `holds`, which stays true from there on.
template <typename Predicate>
int64_t LeastWhere(Predicate holds) {
  int64_t below = 0;
  int64_t above = 1;
  for (; !holds(above); above *= 2) below = above;
  while (above - below > 1) {
    const int64_t middle = below + (above - below) / 2;
    (holds(middle) ? above : below) = middle;
  }
  return above;
}

}  // namespace

int64_t QueriesNeeded(int64_t num_over, double percentile) {
  return LeastWhere(
      [&](int64_t n) { return IsSignificant(num_over, n, percentile); });
}

int64_t EstimateRank(int64_t num_queries, double percentile) {
  const int64_t first_too_many = LeastWhere(
      [&](int64_t t) { return !IsSignificant(t, num_queries, percentile); });
  return first_too_many - 1;
}

}  // namespace tenon::loadgen
