// The threads that run queries, and how they are shared.
//
// A query starts on its caller's thread, so a small one meets no other thread. Workers join in
// once it proves large. When several large queries run at once their callers stand back, and the
// workers give each a share of their time in proportion to its weight.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cancellation.h"

namespace tarn::engine {

// A query, as the workers see it. Any thread may call these, except where it says otherwise.
class Work {
 public:
  virtual ~Work() = default;

  // Makes the first tasks. Called once, on the caller's thread.
  virtual void Start() = 0;
  // True if it is sure to be worth waking another thread for.
  virtual bool IsLarge() const = 0;
  virtual bool HasWaitingTasks() const = 0;
  // Runs tasks until none is waiting, or until the first chance to pause after `deadline`
  // (SteadyNow). Now and then calls `ask_for_help` if it leaves tasks waiting meanwhile.
  virtual void RunTasks(Micros deadline, const std::function<void()>& ask_for_help) = 0;
  virtual bool HasOutput() const = 0;
  // On the caller's thread.
  virtual void DeliverOutput() = 0;
  // True once it has run to its end, or failed.
  virtual bool IsFinished() const = 0;
  // Makes it fail soon. Does not block.
  virtual void Interrupt() = 0;
};

// Thread-safe.
class Workers {
 public:
  // `tidy` is called several times a second while there is work, and last, as idle, a few seconds
  // after.
  Workers(size_t count, std::function<void(bool idle)> tidy);
  ~Workers();

  // Returns when `work` is finished, its output is delivered and no thread is inside it. Gives the
  // CPU time that it took. `cancellation` may be nullptr.
  Micros Run(Work& work, const std::atomic<double>& weight, const Cancellation* cancellation);

 private:
  struct Job;

  void Drive(Job& job);
  void AskForHelp(Job& job);
  void Serve();
  void Watch();
  // These require the lock.
  bool CallerMayRun(const Job& job) const;
  Job* Pick();
  void RunSlice(Job& job, std::unique_lock<std::mutex>& lock);

  const std::function<void(bool)> tidy_;
  std::mutex mutex_;
  std::condition_variable tasks_waiting_;
  std::condition_variable watch_needed_;
  std::vector<Job*> jobs_;
  double virtual_now_ = 0;  // the virtual time of the job picked last
  Micros last_busy_ = 0;
  bool watching_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace tarn::engine
