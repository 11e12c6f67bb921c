#include "base/periodic.h"

#include <chrono>

namespace tarn {

Periodic::Periodic(Micros pause, std::function<void()> work)
    : thread_([this, pause, work = std::move(work)] {
        std::unique_lock lock(mutex_);
        while (!wake_.wait_for(lock, std::chrono::microseconds(pause), [&] { return stopping_; })) {
          lock.unlock();
          work();
          lock.lock();
        }
      }) {}

Periodic::~Periodic() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

}  // namespace tarn
