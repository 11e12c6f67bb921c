#include "engine/workers.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>

namespace tarn::engine {
namespace {

// How long a thread stays with one query before it chooses again.
constexpr Micros kSlice = 2 * kMillisecond;
// A query that scans little runs alone for this long: waking a thread would not pay before.
constexpr Micros kAloneFor = 2 * kMillisecond;
// A query is small until it has run for this long, and its caller runs it whatever else is going
// on.
constexpr Micros kSmallFor = 5 * kMillisecond;
constexpr double kLeastWeight = 1e-3;
constexpr auto kWatchInterval = std::chrono::milliseconds(20);
constexpr Micros kTidyInterval = 100 * kMillisecond;
constexpr Micros kIdleAfter = 5 * kSecond;

Micros ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec / 1000;
}

}  // namespace

struct Workers::Job {
  double weight() const { return std::max(given_weight.load(), kLeastWeight); }

  Work& work;
  const std::atomic<double>& given_weight;
  const Cancellation* const cancellation;
  Micros started = 0;
  std::atomic<bool> shared = false;  // workers may take its tasks

  // The rest are guarded by the lock.
  Micros run_time = 0;
  double virtual_time = 0;  // run time over weight, counted from when it joined
  Micros workers_cpu_time = 0;
  int workers_inside = 0;
  bool caller_waiting = false;
  std::condition_variable caller_needed;
};

Workers::Workers(size_t count, std::function<void(bool)> tidy) : tidy_(std::move(tidy)) {
  for (size_t i = 0; i < count; ++i) threads_.emplace_back([this] { Serve(); });
  threads_.emplace_back([this] { Watch(); });
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  tasks_waiting_.notify_all();
  watch_needed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Micros Workers::Run(Work& work, const std::atomic<double>& weight,
                    const Cancellation* cancellation) {
  const Micros cpu_time_before = ThreadCpuTime();
  Job job{work, weight, cancellation};
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(&job);
    if (!std::exchange(watching_, true)) watch_needed_.notify_one();
  }
  work.Start();
  job.started = SteadyNow();
  Drive(job);
  work.DeliverOutput();
  return job.workers_cpu_time + ThreadCpuTime() - cpu_time_before;
}

// The caller's part: it delivers the output, runs tasks if it may, and otherwise sleeps.
void Workers::Drive(Job& job) {
  std::unique_lock lock(mutex_);
  while (!job.work.IsFinished()) {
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
}

bool Workers::CallerMayRun(const Job& job) const {
  return job.run_time < kSmallFor || jobs_.size() == 1;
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

Workers::Job* Workers::Pick() {
  Job* next = nullptr;
  for (Job* job : jobs_) {
    if (!job->shared || !job->work.HasWaitingTasks()) continue;
    // A job earns no credit for the time before it wanted the workers.
    job->virtual_time = std::max(job->virtual_time, virtual_now_ - kSlice / job->weight());
    if (next == nullptr || job->virtual_time < next->virtual_time) next = job;
  }
  if (next != nullptr) virtual_now_ = std::max(virtual_now_, next->virtual_time);
  return next;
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
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Job* job = Pick();
    if (job == nullptr) {
      tasks_waiting_.wait(lock);
      continue;
    }
    ++job->workers_inside;
    const Micros cpu_time_before = ThreadCpuTime();
    RunSlice(*job, lock);
    const Micros cpu_time = ThreadCpuTime() - cpu_time_before;
    job->workers_cpu_time += cpu_time;
    job->virtual_time += static_cast<double>(cpu_time) / job->weight();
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
      if (job->cancellation != nullptr && !job->cancellation->Check().ok()) job->work.Interrupt();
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
