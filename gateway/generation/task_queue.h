#ifndef TENON_GATEWAY_GENERATION_TASK_QUEUE_H_
#define TENON_GATEWAY_GENERATION_TASK_QUEUE_H_

#include <deque>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"

namespace tenon::gateway {

using Task = absl::AnyInvocable<void()>;

// Tasks that start in the order of posting. Thread-safe.
class TaskQueue {
 public:
  // With no threads of its own, tasks run only through RunOne().
  explicit TaskQueue(int num_threads);
  // Waits for the running tasks, and drops the rest.
  ~TaskQueue();

  void Post(Task task);

  // Waits for a task and runs it. Returns false if the queue is being
  // destroyed.
  bool RunOne();

 private:
  bool HasNews() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return closed_ || !tasks_.empty();
  }

  absl::Mutex mutex_;
  std::deque<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_TASK_QUEUE_H_
