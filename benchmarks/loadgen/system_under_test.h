// What a caller implements to be measured. One object may be both the system
// and the library.

#ifndef TENON_BENCHMARKS_LOADGEN_SYSTEM_UNDER_TEST_H_
#define TENON_BENCHMARKS_LOADGEN_SYSTEM_UNDER_TEST_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace tenon::loadgen {

// Names one issue of a sample. Counts up from 0 through all runs of a test.
using SampleId = int64_t;
// A position in the sample library.
using SampleIndex = int32_t;

struct QuerySample {
  SampleId id;
  SampleIndex index;
};

// Takes the answers of a system under test. Thread-safe, and callable from
// inside Issue(). Every sample must be ended once, by Complete(), Fail() or
// Cancel(); anything more is logged as an error and ignored. `data` is copied
// if it is needed.
class Responder {
 public:
  // Must precede Complete() when token latencies are on, except in Offline.
  virtual void FirstToken(SampleId id, std::string_view data) = 0;
  virtual void Complete(SampleId id, std::string_view data,
                        int32_t num_tokens) = 0;
  // The sample is not timed, and the run is INVALID.
  virtual void Fail(SampleId id, std::string_view reason) = 0;
  // The same for a sample given up after Interrupt(), but not a failure.
  virtual void Cancel(SampleId id) = 0;

 protected:
  ~Responder() = default;
};

// Called only from the thread that runs the test.
class SystemUnderTest {
 public:
  virtual ~SystemUnderTest() = default;

  virtual std::string Name() const = 0;
  // Starts work on `samples`. Blocking delays later queries, which counts
  // against the system. `responder` is valid until the test returns.
  virtual void Issue(absl::Span<const QuerySample> samples,
                     Responder& responder) = 0;
  // No more queries will come until all that were issued have ended.
  virtual void Flush() {}
  // The test was asked to stop, and only waits for the samples in progress.
  virtual void Interrupt() {}
};

// Called only from the thread that runs the test, and never while it is timed.
class SampleLibrary {
 public:
  virtual ~SampleLibrary() = default;

  virtual std::string Name() const = 0;
  virtual SampleIndex TotalCount() const = 0;
  // How many samples fit in memory at once.
  virtual SampleIndex ResidentCount() const = 0;
  // In MultiStream the list ends with repeats of its first entries, so that
  // the samples of every query are neighbours in it.
  virtual void Load(absl::Span<const SampleIndex> indices) = 0;
  // Receives the list of the last Load().
  virtual void Unload(absl::Span<const SampleIndex> indices) = 0;
};

}  // namespace tenon::loadgen

#endif  // TENON_BENCHMARKS_LOADGEN_SYSTEM_UNDER_TEST_H_
