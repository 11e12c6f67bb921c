#include "jobs/job_queue.h"

#include <algorithm>

namespace tarn::jobs {
namespace {

constexpr size_t kMostRunning = 100;
constexpr size_t kMostInteractiveWaiting = 1000;
constexpr size_t kMostBatchWaiting = 20'000;
// No reservation or project has this name.
constexpr std::string_view kExpeditedPool = "/";

thread_local JobQueue::Seat* current_seat = nullptr;

size_t Cores() {
  static const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  return cores;
}

}  // namespace

JobQueue::Seat* JobQueue::CurrentSeat() { return current_seat; }

void JobQueue::Seat::Move(Slots slots) {
  const std::lock_guard lock(queue_.mutex_);
  if (slots.pool != pool_->slots.pool) {
    queue_.Leave(*this);
    Join(*this, queue_.PoolOf(std::move(slots)), project_);
  } else {
    queue_.PoolOf(std::move(slots));
  }
  queue_.Wake();
}

Status JobQueue::Submit(bool batch, std::function<void()> work, Slots slots, const void* key) {
  const std::lock_guard lock(mutex_);
  if (draining_) return Error{Reason::kStopped, "The server is shutting down"};
  std::string project = slots.project;
  Pool& pool = PoolOf(std::move(slots));
  std::deque<Waiting>& line = batch ? pool.batch : pool.interactive;
  if (line.size() >= (batch ? kMostBatchWaiting : kMostInteractiveWaiting)) {
    return Error{Reason::kRateLimitExceeded,
                 "Exceeded rate limits: too many jobs are waiting to run"};
  }
  line.push_back({next_order_++, std::move(project), key, std::move(work)});
  Wake();
  return Ok();
}

void JobQueue::Expedite(const void* key) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, pool] : pools_) {
    for (std::deque<Waiting>* line : {&pool.interactive, &pool.batch}) {
      const auto found = std::ranges::find(*line, key, &Waiting::key);
      if (found == line->end() || name == kExpeditedPool) continue;
      PoolOf({std::string(kExpeditedPool)}).interactive.push_back(std::move(*found));
      line->erase(found);
      return Wake();
    }
  }
}

JobQueue::Pool& JobQueue::PoolOf(Slots slots) {
  Pool& pool = pools_[slots.pool];
  pool.share.Set(static_cast<double>(slots.count) / kOnDemandSlots, slots.ceiling);
  pool.slots = std::move(slots);
  return pool;
}

std::pair<JobQueue::Pool*, std::deque<JobQueue::Waiting>*> JobQueue::Ready() {
  std::pair<Pool*, std::deque<Waiting>*> first;
  for (const bool batch : {false, true}) {
    if (first.first != nullptr || (batch && running_ >= std::max<size_t>(2, Cores()))) break;
    for (auto& [name, pool] : pools_) {
      std::deque<Waiting>& line = batch ? pool.batch : pool.interactive;
      if (line.empty() || pool.running >= pool.slots.concurrency) continue;
      if (first.first == nullptr || line.front().order < first.second->front().order) {
        first = {&pool, &line};
      }
    }
  }
  return first;
}

// One thread is enough: each that takes work calls this again.
void JobQueue::Wake() {
  if (Ready().first == nullptr) return;
  if (threads_.size() > running_) {
    wake_.notify_one();
  } else if (threads_.size() < kMostRunning && !draining_) {
    threads_.emplace_back([this] { Work(); });
  }
}

void JobQueue::Join(Seat& seat, Pool& pool, std::string project) {
  seat.pool_ = &pool;
  seat.project_ = std::move(project);
  Project& own = pool.projects.try_emplace(seat.project_, &pool.share).first->second;
  seat.share_.MoveTo(&own.share);
  ++own.running;
  ++pool.running;
}

void JobQueue::Leave(Seat& seat) {
  Pool& pool = *seat.pool_;
  seat.share_.MoveTo(nullptr);
  if (--pool.projects.at(seat.project_).running == 0) pool.projects.erase(seat.project_);
  --pool.running;
  std::erase_if(pools_, [](const auto& entry) {
    const Pool& other = entry.second;
    return other.running == 0 && other.interactive.empty() && other.batch.empty() &&
           !other.share.InDebt();
  });
}

void JobQueue::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return Ready().first != nullptr || draining_; });
    const auto [pool, line] = Ready();
    if (pool == nullptr) break;
    Waiting next = std::move(line->front());
    line->pop_front();
    Seat seat(*this);
    current_seat = &seat;
    Join(seat, *pool, std::move(next.project));
    ++running_;
    Wake();
    lock.unlock();
    std::exchange(next.work, nullptr)();
    lock.lock();
    --running_;
    Leave(seat);
    current_seat = nullptr;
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
