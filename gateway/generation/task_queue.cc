#include "gateway/generation/task_queue.h"

#include <mutex>
#include <utility>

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
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  news_.notify_all();
}

void TaskQueue::Post(Task task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  news_.notify_one();
}

bool TaskQueue::RunOne() {
  Task task;
  {
    std::unique_lock lock(mutex_);
    news_.wait(lock, [this] { return closed_ || !tasks_.empty(); });
    if (closed_) return false;
    task = std::move(tasks_.front());
    tasks_.pop_front();
  }
  task();
  return true;
}

}  // namespace tenon::gateway
