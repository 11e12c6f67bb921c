// The threads that jobs run on, and the line for them.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/result.h"

namespace tarn::jobs {

// Interactive work starts at once, up to a limit. Batch work starts only on a quiet server.
// Thread-safe.
class JobQueue {
 public:
  ~JobQueue() { Drain(); }

  // `rateLimitExceeded` if the line is full.
  Status Submit(bool batch, std::function<void()> work);
  // Runs what is waiting, and ends the threads. Nothing may be submitted afterwards.
  void Drain();

 private:
  std::deque<std::function<void()>>* Ready();
  void Work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> interactive_;
  std::deque<std::function<void()>> batch_;
  std::vector<std::thread> threads_;
  size_t running_ = 0;
  bool draining_ = false;
};

}  // namespace tarn::jobs
