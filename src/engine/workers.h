// The threads that run queries, and how they are shared.
//
// A query starts on its caller's thread, so a small one meets no other thread. Workers join in
// once it proves large. When several large queries run at once their callers stand back, and the
// workers divide their time among them as their Shares say.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cancellation.h"
#include "engine/share.h"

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
  Micros Run(Work& work, Share& share, const Cancellation* cancellation);

  size_t count() const { return count_; }

  // Called often from inside tasks, as one step of a task can last for long. If this thread has had
  // its turn, it waits here for the next.
  static void GiveWay();

  // A task holds one of these while it waits for something outside the server. If its thread is a
  // worker, another takes its place meanwhile.
  class Absence {
   public:
    Absence();
    Absence(const Absence&) = delete;
    ~Absence();
  };

 private:
  struct Job;
  struct Turn;

  void Drive(Turn& turn);
  void AskForHelp(Job& job);
  void Serve();
  void Watch();
  // These require the lock.
  bool CallerMayRun(const Job& job) const;
  // When its shares let it run again, on the SteadyNow scale.
  static Micros RestsUntil(const Job& job);
  // The job to run now, or nullptr. It lowers `wake` to when the first that rests may run.
  Job* Pick(Micros& wake);
  Job* PickFairly();

  void RunSlice(Turn& turn, std::unique_lock<std::mutex>& lock);
  void Settle(Turn& turn) const;
  void Pause(Turn& turn, std::unique_lock<std::mutex>& lock);
  void StepOut(const Turn& turn);
  void StepIn(const Turn& turn);

  static thread_local Turn* current_turn_;  // set inside RunSlice

  const size_t count_;
  const std::function<void(bool)> tidy_;
  std::mutex mutex_;
  std::condition_variable tasks_waiting_;
  std::condition_variable watch_needed_;
  std::vector<Job*> jobs_;
  std::vector<Job*> ready_;  // those that Pick found
  Share root_;               // stands for the parent of the shares that have none
  size_t running_ = 0;       // how many of the `count_` places are taken
  size_t absent_ = 0;        // the workers that wait inside a task
  Micros last_busy_ = 0;
  bool watching_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
  std::thread watcher_;
};

}  // namespace tarn::engine
