#ifndef TENON_GATEWAY_GENERATION_TASK_QUEUE_H_
#define TENON_GATEWAY_GENERATION_TASK_QUEUE_H_

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"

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
  // Not Abseil's, whose prebuilt code ThreadSanitizer cannot follow.
  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<Task> tasks_;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tenon::gateway

#endif  // TENON_GATEWAY_GENERATION_TASK_QUEUE_H_
