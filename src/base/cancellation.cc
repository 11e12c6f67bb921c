#include "base/cancellation.h"

namespace tarn {

Status Cancellation::Check() const {
  if (cancelled_) {
    return Error{Reason::kStopped, "Job execution was cancelled: User requested cancellation"};
  }
  if (const Micros deadline = deadline_; deadline != 0 && SteadyNow() > deadline) {
    return Error{Reason::kTimeout, "Job execution was cancelled: Job timed out"};
  }
  return Ok();
}

}  // namespace tarn
