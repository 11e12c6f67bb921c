// Work that repeats in the background.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace tarn {

// Calls `work` on a thread of its own, `pause` after construction and after each call ends.
// Going, it waits for the call in progress, so declare it after all that `work` uses.
class Periodic {
 public:
  Periodic(Micros pause, std::function<void()> work);
  ~Periodic();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tarn
