#include "kernels/cpu/thread_pool.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "hwy/cache_control.h"

namespace tenon::kernels::cpu {
namespace {

// Longer than the gap between two steps of a busy server.
constexpr std::chrono::microseconds kSpinBeforeSleep{500};

// Returns whether `done()` became true within kSpinBeforeSleep.
bool SpinUntil(auto done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinBeforeSleep;
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      hwy::Pause();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

bool HasTask(uint64_t range) {
  return static_cast<uint32_t>(range) < (range >> 32);
}

}  // namespace

ThreadPool::ThreadPool(int num_threads) : queues_(num_threads) {
  for (int thread = 1; thread < num_threads; ++thread) {
    workers_.emplace_back([this, thread] { Work(thread); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++loops_started_;
  loops_started_.notify_all();
}

void ThreadPool::Run(int num_tasks, Task task) {
  if (num_tasks <= 1 || workers_.empty()) {
    for (int i = 0; i < num_tasks; ++i) task(i, 0);
    return;
  }
  task_ = &task;
  unfinished_.store(num_tasks, std::memory_order_relaxed);
  const uint64_t threads = queues_.size();
  for (uint64_t i = 0; i < threads; ++i) {
    // Rounded up, so that the caller, which starts first, gets the odd task.
    const uint64_t begin = (num_tasks * i + threads - 1) / threads;
    const uint64_t end = (num_tasks * (i + 1) + threads - 1) / threads;
    queues_[i].range.store(end << 32 | begin, std::memory_order_release);
  }
  ++loops_started_;
  loops_started_.notify_all();

  DrainQueues(0);
  if (SpinUntil([this] { return unfinished_ == 0; })) return;
  for (int left = unfinished_; left != 0; left = unfinished_) {
    unfinished_.wait(left);
  }
}

void ThreadPool::Work(int thread) {
  for (uint32_t seen = 0;;) {
    if (!SpinUntil([&] { return loops_started_ != seen; })) {
      loops_started_.wait(seen);
    }
    seen = loops_started_;
    if (stopping_) return;
    DrainQueues(thread);
  }
}

void ThreadPool::DrainQueues(int thread) {
  int finished = 0;
  for (int i = 0; i < num_threads(); ++i) {
    std::atomic<uint64_t>& range = queues_[(thread + i) % num_threads()].range;
    while (HasTask(range.load(std::memory_order_relaxed))) {
      const uint64_t claim = range.fetch_add(1, std::memory_order_acquire);
      if (!HasTask(claim)) break;
      (*task_)(static_cast<uint32_t>(claim), thread);
      ++finished;
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) {
    unfinished_.notify_one();
  }
}

}  // namespace tenon::kernels::cpu
