#include "engine/workers.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/cpu_time.h"

namespace tarn::engine {
namespace {

// How long a thread stays with one query before it chooses again.
constexpr Micros kSlice = 2 * kMillisecond;
// After this long, a task that has not come to a pause is made to wait where it is.
constexpr Micros kLongestSlice = 5 * kMillisecond;
// It then goes on after this long in any case, as it may hold a lock that the others need.
constexpr auto kLongestPause = std::chrono::seconds(1);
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
  std::vector<Turn*> paused;  // the longest waiting first
  std::condition_variable caller_needed;
  std::condition_variable resumed;

  bool WantsWorker() const { return !paused.empty() || (shared && work.HasWaitingTasks()); }
  void Interrupt() {
    interrupted = true;
    resumed.notify_all();
  }
};

// One thread's part in a job.
struct Workers::Turn {
  Workers& workers;
  Job& job;
  const bool on_worker;  // or else on the job's caller
  bool has_place = false;
  Micros charged_until = ThreadCpuTime();
  Micros ends = 0;
};

thread_local Workers::Turn* Workers::current_turn_ = nullptr;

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

void Workers::GiveWay() {
  Turn* turn = current_turn_;
  if (turn == nullptr || SteadyNow() < turn->ends) return;
  Workers& workers = turn->workers;
  std::unique_lock lock(workers.mutex_);
  workers.Settle(*turn);
  if (workers.jobs_.size() > 1 || RestsUntil(turn->job) > SteadyNow()) workers.Pause(*turn, lock);
  turn->ends = SteadyNow() + kLongestSlice;
}

void Workers::Pause(Turn& turn, std::unique_lock<std::mutex>& lock) {
  Job& job = turn.job;
  StepOut(turn);
  turn.has_place = false;
  job.paused.push_back(&turn);
  const auto may_go = [&] { return turn.has_place || job.interrupted; };
  while (!job.resumed.wait_for(lock, kLongestPause, may_go) && RestsUntil(job) > SteadyNow()) {
  }
  // Whoever gave it a place has counted that.
  if (turn.has_place) --running_;
  std::erase(job.paused, &turn);
  turn.has_place = true;
  StepIn(turn);
}

// Lets another thread have the place of one that is about to wait.
void Workers::StepOut(const Turn& turn) {
  if (turn.on_worker && threads_.size() <= count_ + absent_) {
    threads_.emplace_back([this] { Serve(); });
  }
  if (turn.on_worker) ++absent_;
  if (turn.has_place) --running_;
  tasks_waiting_.notify_one();
}

void Workers::StepIn(const Turn& turn) {
  if (turn.on_worker) --absent_;
  if (turn.has_place) ++running_;
}

Workers::Absence::Absence() {
  if (current_turn_ == nullptr) return;
  const std::lock_guard lock(current_turn_->workers.mutex_);
  current_turn_->workers.StepOut(*current_turn_);
}

Workers::Absence::~Absence() {
  if (current_turn_ == nullptr) return;
  const std::lock_guard lock(current_turn_->workers.mutex_);
  current_turn_->workers.StepIn(*current_turn_);
}

Micros Workers::Run(Work& work, Share& share, const Cancellation* cancellation) {
  Job job{work, share, cancellation};
  Turn turn{*this, job, /*on_worker=*/false};
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(&job);
    if (!std::exchange(watching_, true)) watch_needed_.notify_one();
  }
  work.Start();
  job.started = SteadyNow();
  Drive(turn);
  work.DeliverOutput();
  const std::lock_guard lock(mutex_);
  Settle(turn);
  return job.cpu_time;
}

// The caller's part: it delivers the output, runs tasks if it may, and otherwise sleeps.
void Workers::Drive(Turn& turn) {
  Job& job = turn.job;
  std::unique_lock lock(mutex_);
  while (!job.work.IsFinished()) {
    Settle(turn);
    const bool has_tasks = job.work.HasWaitingTasks();
    const bool has_output = job.work.HasOutput();
    if (has_tasks && !has_output && CallerMayRun(job)) {
      RunSlice(turn, lock);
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
  job.Interrupt();  // after a failure, its other tasks may still be paused
  last_busy_ = SteadyNow();
  job.caller_needed.wait(lock, [&] { return job.workers_inside == 0; });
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

// Charges the thread's time. Only that in a place is contended for, but a ceiling counts all.
void Workers::Settle(Turn& turn) const {
  Job& job = turn.job;
  const Micros cpu_time = ThreadCpuTime() - turn.charged_until;
  turn.charged_until += cpu_time;
  job.cpu_time += cpu_time;
  const auto time = static_cast<double>(cpu_time);
  for (Share* share = &job.share; share != nullptr; share = share->parent_) {
    const bool young = share == &job.share && share->used_ < kYoungFor;
    if (turn.has_place)
      share->virtual_time_ += time / (share->weight_ * (young ? kYouthWeight : 1));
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
    if (!job->WantsWorker()) continue;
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

void Workers::RunSlice(Turn& turn, std::unique_lock<std::mutex>& lock) {
  Job& job = turn.job;
  lock.unlock();
  const Micros start = SteadyNow();
  turn.ends = start + kLongestSlice;
  current_turn_ = &turn;
  job.work.RunTasks(start + kSlice, [this, &job] { AskForHelp(job); });
  current_turn_ = nullptr;
  const Micros length = SteadyNow() - start;
  lock.lock();
  job.run_time += length;
  if (!turn.has_place) return;
  Settle(turn);
  turn.has_place = false;
  --running_;
  if (!turn.on_worker) tasks_waiting_.notify_one();
}

void Workers::Serve() {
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
    ++running_;
    if (!job->paused.empty()) {
      job->paused.front()->has_place = true;
      job->paused.erase(job->paused.begin());
      job->resumed.notify_all();
      continue;
    }
    ++job->workers_inside;
    Turn turn{*this, *job, /*on_worker=*/true, /*has_place=*/true};
    RunSlice(turn, lock);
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
      job->Interrupt();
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
