// What the scheduler needs of the place where grammars run.

#ifndef TENON_SCHEDULER_GRAMMAR_WORKER_H_
#define TENON_SCHEDULER_GRAMMAR_WORKER_H_

#include <cstdint>
#include <memory>

#include "scheduler/grammar/worker.pb.h"

namespace tenon::scheduler::grammar {

// Holds one grammar, and the state of each answer that follows it. Destroying
// it waits for no work.
class Worker {
 public:
  virtual ~Worker() = default;

  // Never blocks. The replies come in order, by a way that the host knows.
  virtual void Send(Request request) = 0;
};

// Makes the workers of one vocabulary. They must not outlive it.
class Host {
 public:
  virtual ~Host() = default;

  // Never blocks; a failure comes as a reply. `id` marks the worker's replies.
  virtual std::unique_ptr<Worker> StartWorker(uint64_t id) = 0;
};

}  // namespace tenon::scheduler::grammar

#endif  // TENON_SCHEDULER_GRAMMAR_WORKER_H_
