// Asking running work to stop.
#pragma once

#include <atomic>

#include "base/clock.h"
#include "base/result.h"

namespace tarn {

// Long work calls Check between steps. Thread-safe.
class Cancellation {
 public:
  void Cancel() { cancelled_ = true; }
  // `deadline` is on the SteadyNow scale.
  void SetDeadline(Micros deadline) { deadline_ = deadline; }

  // `stopped` once cancelled, `timeout` past the deadline.
  Status Check() const;

 private:
  std::atomic<bool> cancelled_ = false;
  std::atomic<Micros> deadline_ = 0;
};

}  // namespace tarn
