#include "base/cancellation.h"

#include <utility>

namespace tarn {
namespace {

thread_local const Cancellation* current = nullptr;

}  // namespace

Status Cancellation::Check() const {
  if (cancelled_) {
    return Error{Reason::kStopped, "Job execution was cancelled: User requested cancellation"};
  }
  if (const Micros deadline = deadline_; deadline != 0 && SteadyNow() > deadline) {
    return Error{Reason::kTimeout, "Job execution was cancelled: Job timed out"};
  }
  if (const Micros deadline = step_deadline_; deadline != 0 && SteadyNow() > deadline) {
    return Error{Reason::kTimeout, "Job execution was cancelled: Statement timed out"};
  }
  return Ok();
}

Cancellation::Current::Current(const Cancellation* work) : outer_(std::exchange(current, work)) {}
Cancellation::Current::~Current() { current = outer_; }

Status Cancellation::CheckCurrent() { return current != nullptr ? current->Check() : Ok(); }

}  // namespace tarn
