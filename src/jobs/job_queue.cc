#include "jobs/job_queue.h"

namespace tarn::jobs {
namespace {

constexpr size_t kMostRunning = 100;
constexpr size_t kMostInteractiveWaiting = 1000;
constexpr size_t kMostBatchWaiting = 20'000;

}  // namespace

Status JobQueue::Submit(bool batch, std::function<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    if (draining_) return Error{Reason::kStopped, "The server is shutting down"};
    auto& line = batch ? batch_ : interactive_;
    if (line.size() >= (batch ? kMostBatchWaiting : kMostInteractiveWaiting)) {
      return Error{Reason::kRateLimitExceeded,
                   "Exceeded rate limits: too many jobs are waiting to run"};
    }
    line.push_back(std::move(work));
    const size_t wanted = running_ + interactive_.size() + (batch_.empty() ? 0 : 1);
    if (threads_.size() < std::min(wanted, kMostRunning)) threads_.emplace_back([this] { Work(); });
  }
  wake_.notify_one();
  return Ok();
}

std::deque<std::function<void()>>* JobQueue::Ready() {
  static const size_t quiet = std::max(2U, std::thread::hardware_concurrency());
  if (!interactive_.empty()) return &interactive_;
  return !batch_.empty() && running_ < quiet ? &batch_ : nullptr;
}

void JobQueue::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return Ready() != nullptr || draining_; });
    auto* line = Ready();
    if (line == nullptr) return;
    std::function<void()> work = std::move(line->front());
    line->pop_front();
    ++running_;
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    --running_;
  }
}

void JobQueue::Drain() {
  {
    const std::lock_guard lock(mutex_);
    draining_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

}  // namespace tarn::jobs
