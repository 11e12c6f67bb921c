#include "engine/workers.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/cpu_time.h"

namespace tarn::engine {
namespace {

// How long a thread stays with one query before it chooses again.
constexpr Micros kSlice = 2 * kMillisecond;
// A query that scans little runs alone for this long: waking a thread would not pay before.
constexpr Micros kAloneFor = 2 * kMillisecond;
// A query is small until it has run for this long, and its caller runs it whatever else is going
// on.
constexpr Micros kSmallFor = 5 * kMillisecond;
// A job's first CPU time counts for less, so that a short query passes the long ones beside it.
constexpr Micros kYoungFor = 250 * kMillisecond;
constexpr double kYouthWeight = 16;
// What a share may make up for when it had no task waiting, as while its last ones ran.
constexpr Micros kMostCredit = 5 * kSlice;
// How far a share that has been idle may run ahead of its ceiling.
constexpr Micros kBurst = 20 * kMillisecond;
constexpr auto kWatchInterval = std::chrono::milliseconds(20);
constexpr Micros kTidyInterval = 100 * kMillisecond;
constexpr Micros kIdleAfter = 5 * kSecond;

thread_local Workers* own_workers = nullptr;  // set on their threads

}  // namespace

struct Workers::Job {
  Work& work;
  Share& share;
  const Cancellation* const cancellation;
  Micros started = 0;
  std::atomic<bool> shared = false;  // workers may take its tasks

  // The rest are guarded by the lock.
  Micros run_time = 0;
  Micros cpu_time = 0;
  int workers_inside = 0;
  bool caller_waiting = false;
  bool interrupted = false;
  std::condition_variable caller_needed;
};

Workers::Workers(size_t count, std::function<void(bool)> tidy)
    : count_(count), tidy_(std::move(tidy)) {
  for (size_t i = 0; i < count; ++i) threads_.emplace_back([this] { Serve(); });
  watcher_ = std::thread([this] { Watch(); });
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  tasks_waiting_.notify_all();
  watch_needed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  watcher_.join();
}

Workers::Absence::Absence() {
  if (own_workers == nullptr) return;
  Workers& workers = *own_workers;
  const std::lock_guard lock(workers.mutex_);
  if (workers.threads_.size() <= workers.count_ + workers.absent_) {
    workers.threads_.emplace_back([&workers] { workers.Serve(); });
  }
  ++workers.absent_;
  --workers.running_;
  workers.tasks_waiting_.notify_one();
}

Workers::Absence::~Absence() {
  if (own_workers == nullptr) return;
  const std::lock_guard lock(own_workers->mutex_);
  --own_workers->absent_;
  ++own_workers->running_;
}

Micros Workers::Run(Work& work, Share& share, const Cancellation* cancellation) {
  const Micros cpu_time_before = ThreadCpuTime();
  Job job{work, share, cancellation};
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(&job);
    if (!std::exchange(watching_, true)) watch_needed_.notify_one();
  }
  work.Start();
  job.started = SteadyNow();
  const Micros charged_until = Drive(job, cpu_time_before);
  work.DeliverOutput();
  const Micros rest = ThreadCpuTime() - charged_until;
  const std::lock_guard lock(mutex_);
  Charge(job, rest, /*by_worker=*/false);
  return job.cpu_time;
}

// The caller's part: it delivers the output, runs tasks if it may, and otherwise sleeps.
// It is given, and gives back, how much of this thread's CPU time has been charged.
Micros Workers::Drive(Job& job, Micros charged_until) {
  std::unique_lock lock(mutex_);
  while (!job.work.IsFinished()) {
    const Micros cpu_time = ThreadCpuTime();
    Charge(job, cpu_time - charged_until, /*by_worker=*/false);
    charged_until = cpu_time;
    const bool has_tasks = job.work.HasWaitingTasks();
    const bool has_output = job.work.HasOutput();
    if (has_tasks && !has_output && CallerMayRun(job)) {
      RunSlice(job, lock);
      continue;
    }
    if (has_tasks && (job.shared || !CallerMayRun(job))) {
      job.shared = true;
      tasks_waiting_.notify_one();
    }
    if (has_output) {
      lock.unlock();
      job.work.DeliverOutput();
      lock.lock();
    } else {
      job.caller_waiting = true;
      job.caller_needed.wait(lock);
      job.caller_waiting = false;
    }
  }
  std::erase(jobs_, &job);
  last_busy_ = SteadyNow();
  job.caller_needed.wait(lock, [&] { return job.workers_inside == 0; });
  return charged_until;
}

bool Workers::CallerMayRun(const Job& job) const {
  return (job.run_time < kSmallFor || jobs_.size() == 1) && RestsUntil(job) <= SteadyNow();
}

Micros Workers::RestsUntil(const Job& job) {
  Micros until = 0;
  for (const Share* share = &job.share; share != nullptr; share = share->parent_) {
    until = std::max<Micros>(until, share->paid_at_);
  }
  return job.interrupted ? 0 : until;
}

// Only the workers' time is contended for, but a ceiling counts the caller's too.
void Workers::Charge(Job& job, Micros cpu_time, bool by_worker) const {
  job.cpu_time += cpu_time;
  const auto time = static_cast<double>(cpu_time);
  for (Share* share = &job.share; share != nullptr; share = share->parent_) {
    const bool young = share == &job.share && share->used_ < kYoungFor;
    if (by_worker) share->virtual_time_ += time / (share->weight_ * (young ? kYouthWeight : 1));
    share->used_ += cpu_time;
    if (const double ceiling = share->ceiling_; ceiling < 1) {
      share->paid_at_ = std::max<Micros>(share->paid_at_, SteadyNow() - kBurst) +
                        static_cast<Micros>(time / (ceiling * static_cast<double>(count_)));
    }
  }
}

void Workers::AskForHelp(Job& job) {
  if (!job.shared && !job.work.IsLarge() && SteadyNow() - job.started < kAloneFor) return;
  std::unique_lock lock(mutex_);
  job.shared = true;
  if (job.caller_waiting && CallerMayRun(job)) {
    job.caller_waiting = false;
    job.caller_needed.notify_one();
    return;
  }
  lock.unlock();
  tasks_waiting_.notify_one();
}

Workers::Job* Workers::Pick(Micros& wake) {
  if (running_ >= count_) return nullptr;
  const Micros now = SteadyNow();
  ready_.clear();
  for (Job* job : jobs_) {
    if (!job->shared || !job->work.HasWaitingTasks()) continue;
    if (const Micros until = RestsUntil(*job); until > now) {
      wake = std::min(wake, until);
    } else {
      ready_.push_back(job);
    }
  }
  return ready_.empty() ? nullptr : PickFairly();
}

// Goes down the tree of shares, each time to the child with work that has had the least.
Workers::Job* Workers::PickFairly() {
  for (Share* group = nullptr;;) {
    double& now = (group != nullptr ? group : &root_)->children_time_;
    Share* least = nullptr;
    Job* next = nullptr;
    for (Job* job : ready_) {
      Share* child = &job->share;
      while (child != nullptr && child->parent_ != group) child = child->parent_;
      if (child == nullptr) continue;
      // A share earns no credit for the time when it did not want the workers.
      child->virtual_time_ = std::max(child->virtual_time_, now - kMostCredit / child->weight_);
      if (least == nullptr || child->virtual_time_ <= least->virtual_time_) {
        least = child;
        next = job;
      }
    }
    now = std::max(now, least->virtual_time_);
    if (least == &next->share) return next;
    group = least;
  }
}

void Workers::RunSlice(Job& job, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  const Micros start = SteadyNow();
  job.work.RunTasks(start + kSlice, [this, &job] { AskForHelp(job); });
  const Micros length = SteadyNow() - start;
  lock.lock();
  job.run_time += length;
}

void Workers::Serve() {
  own_workers = this;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Micros wake = INT64_MAX;
    Job* job = Pick(wake);
    if (job == nullptr) {
      if (wake == INT64_MAX) {
        tasks_waiting_.wait(lock);
      } else {
        // A job that rests may be cancelled, or have its ceiling raised, meanwhile.
        const std::chrono::microseconds rest(wake - SteadyNow());
        tasks_waiting_.wait_for(lock, std::min<std::chrono::microseconds>(rest, kWatchInterval));
      }
      continue;
    }
    ++job->workers_inside;
    ++running_;
    const Micros cpu_time_before = ThreadCpuTime();
    RunSlice(*job, lock);
    Charge(*job, ThreadCpuTime() - cpu_time_before, /*by_worker=*/true);
    --running_;
    --job->workers_inside;
    if (job->work.IsFinished() || job->work.HasOutput()) job->caller_needed.notify_one();
    // This thread may turn to another job, and leave this one's task to a worker that sleeps.
    if (jobs_.size() > 1 && job->work.HasWaitingTasks()) tasks_waiting_.notify_one();
  }
}

// Passes cancellations and timeouts on, as a single task can run for long.
void Workers::Watch() {
  std::unique_lock lock(mutex_);
  Micros last_tidied = SteadyNow();
  while (!stopping_) {
    if (!watching_) {
      watch_needed_.wait(lock);
      last_tidied = SteadyNow();
      continue;
    }
    watch_needed_.wait_for(lock, kWatchInterval);
    for (Job* job : jobs_) {
      if (job->cancellation == nullptr || job->cancellation->Check().ok()) continue;
      job->interrupted = true;
      job->work.Interrupt();
    }
    const Micros now = SteadyNow();
    if (now - last_tidied < kTidyInterval) continue;
    last_tidied = now;
    const bool idle = jobs_.empty() && now - last_busy_ >= kIdleAfter;
    watching_ = !idle;
    lock.unlock();
    tidy_(idle);
    lock.lock();
  }
}

}  // namespace tarn::engine
