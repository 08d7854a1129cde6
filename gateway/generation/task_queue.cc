#include "gateway/generation/task_queue.h"

#include <utility>

#include "absl/synchronization/mutex.h"

namespace tenon::gateway {

TaskQueue::TaskQueue(int num_threads) {
  for (int i = 0; i < num_threads; ++i) {
    threads_.emplace_back([this] {
      while (RunOne()) {
      }
    });
  }
}

TaskQueue::~TaskQueue() {
  const absl::MutexLock lock(mutex_);
  closed_ = true;
}

void TaskQueue::Post(Task task) {
  const absl::MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
}

bool TaskQueue::RunOne() {
  Task task;
  {
    const absl::MutexLock lock(mutex_,
                               absl::Condition(this, &TaskQueue::HasNews));
    if (closed_) return false;
    task = std::move(tasks_.front());
    tasks_.pop_front();
  }
  task();
  return true;
}

}  // namespace tenon::gateway
