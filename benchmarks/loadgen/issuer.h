#ifndef TENON_BENCHMARKS_LOADGEN_ISSUER_H_
#define TENON_BENCHMARKS_LOADGEN_ISSUER_H_

#include <atomic>
#include <cstdint>

#include "benchmarks/loadgen/clock.h"
#include "benchmarks/loadgen/plan.h"
#include "benchmarks/loadgen/queries.h"
#include "benchmarks/loadgen/recorder.h"
#include "benchmarks/loadgen/run.h"
#include "benchmarks/loadgen/schedule.h"
#include "benchmarks/loadgen/system_under_test.h"

namespace tenon::loadgen {

// Carries out runs: loads samples, sends queries at the scenario's pace and
// waits for the answers. Not thread-safe.
class Issuer {
 public:
  // The arguments must outlive this object. `stop` may be null.
  Issuer(SystemUnderTest& system, SampleLibrary& library, Clock& clock,
         const std::atomic<bool>* stop)
      : system_(system),
        library_(library),
        clock_(clock),
        stop_(stop),
        recorder_(clock) {}

  Run RunAccuracy(const Plan& plan);
  Run RunPerformance(const Plan& plan);

  // Those of all runs so far.
  ErrorList errors() const { return recorder_.errors(); }

 private:
  // When to stop issuing. A maximum of zero is no limit.
  struct Limits {
    int64_t min_count = 0;
    Nanos min_duration = 0;
    int64_t count_multiple = 1;
    int64_t available_count = 0;
    bool uses_all = false;  // Goes on past the minima.
    int64_t max_count = 0;
    Nanos max_duration = 0;
    int64_t max_pending = 0;
  };

  void IssueInTurn(QuerySource& source, const Limits& limits, Nanos origin);
  void IssueOnSchedule(QuerySource& source, const Limits& limits, Nanos origin,
                       Schedule schedule, bool coalesce);
  // Whether the `count`-th query, due and issued at these times since the
  // origin, ends the run. Logs an error if that is too early.
  bool IsLast(const Limits& limits, int64_t count, Nanos due, Nanos issued);
  void FlushAndWait();

  // Each returns false if the test is asked to stop.
  bool KeepGoing();
  bool SleepUntil(Nanos time);
  bool WaitUntilIdle();

  SystemUnderTest& system_;
  SampleLibrary& library_;
  Clock& clock_;
  const std::atomic<bool>* stop_;
  Recorder recorder_;
  bool interrupted_ = false;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_ISSUER_H_
