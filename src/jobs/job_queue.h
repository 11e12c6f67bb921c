// The threads that jobs run on, the lines for them, and each running job's share of the machine.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "engine/share.h"

namespace tarn::jobs {

// What a project has when no reservation is assigned to it.
inline constexpr int64_t kOnDemandSlots = 2000;

// The capacity that a job draws on. Jobs with the same `pool` share it.
struct Slots {
  std::string pool;
  std::string project;
  int64_t count = kOnDemandSlots;
  size_t concurrency = SIZE_MAX;  // the most jobs that run at once
  double ceiling = 1;             // the share of the machine that it may use, even if all is idle
};

// Interactive work starts as soon as its pool has room. Batch work also waits for a quiet server.
// A pool's slots are split equally among its busy projects, and then among each one's jobs.
// Thread-safe.
class JobQueue {
  struct Pool;

 public:
  // A running job's place.
  class Seat {
   public:
    // Its claim on the workers, within its project's, within its pool's.
    engine::Share& share() { return share_; }
    // Brings its slots up to date. In another pool it goes on running, whatever the room there.
    void Move(Slots slots);

   private:
    friend class JobQueue;
    explicit Seat(JobQueue& queue) : queue_(queue) {}

    JobQueue& queue_;
    Pool* pool_ = nullptr;
    std::string project_;
    engine::Share share_;
  };

  ~JobQueue() { Drain(); }

  // `rateLimitExceeded` if the pool's line is full. `key` names the work to Expedite.
  Status Submit(bool batch, std::function<void()> work, Slots slots = {},
                const void* key = nullptr);
  // Starts waiting work whatever its pool's room: for a cancelled job, which will end at once.
  void Expedite(const void* key);
  // Runs what is waiting, and ends the threads. Nothing may be submitted afterwards.
  void Drain();

  // The seat of the work that this thread is running, or nullptr.
  static Seat* CurrentSeat();

 private:
  struct Waiting {
    uint64_t order = 0;
    std::string project;
    const void* key = nullptr;
    std::function<void()> work;
  };
  struct Project {
    explicit Project(engine::Share* pool) : share(pool) {}

    engine::Share share;
    size_t running = 0;
  };
  struct Pool {
    Slots slots;  // as its latest job found them
    engine::Share share;
    std::deque<Waiting> interactive;
    std::deque<Waiting> batch;
    std::map<std::string, Project> projects;  // those with running work
    size_t running = 0;
  };

  // These require the lock.
  Pool& PoolOf(Slots slots);
  std::pair<Pool*, std::deque<Waiting>*> Ready();
  void Wake();
  static void Join(Seat& seat, Pool& pool, std::string project);
  void Leave(Seat& seat);

  void Work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Pool> pools_;  // those with work, or with a ceiling still to make up for
  std::vector<std::thread> threads_;
  uint64_t next_order_ = 0;
  size_t running_ = 0;
  bool draining_ = false;
};

}  // namespace tarn::jobs
