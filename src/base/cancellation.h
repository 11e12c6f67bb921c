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

  // For as long as it lives, the work also times out at `deadline`. One at a time.
  class Step {
   public:
    Step(const Cancellation& work, Micros deadline) : work_(work) {
      work_.step_deadline_ = deadline;
    }
    Step(const Step&) = delete;
    ~Step() { work_.step_deadline_ = 0; }

   private:
    const Cancellation& work_;
  };

  // For as long as it lives, this thread works for `work`, which may be nullptr.
  class Current {
   public:
    explicit Current(const Cancellation* work);
    Current(const Current&) = delete;
    ~Current();

   private:
    const Cancellation* outer_;
  };

  // Check, of what this thread works for: for code that is handed no Cancellation, such as a
  // kernel.
  static Status CheckCurrent();

 private:
  std::atomic<bool> cancelled_ = false;
  std::atomic<Micros> deadline_ = 0;
  mutable std::atomic<Micros> step_deadline_ = 0;
};

}  // namespace tarn
