#include "base/memory_budget.h"

namespace tarn {

Status MemoryBudget::Acquire(size_t bytes) {
  const size_t wanted = used_ += bytes;
  if (wanted <= limit_) return Ok();
  if (reclaim_) reclaim_(wanted - limit_);
  if (used_ <= limit_) return Ok();
  Release(bytes);
  return MakeError(Reason::kResourcesExceeded,
                   "Resources exceeded during query execution: The query could not be executed in "
                   "the allotted memory of {} MiB (see --memory-limit)",
                   limit_ >> 20);
}

Status MemoryReservation::Grow(size_t bytes) {
  TARN_CHECK(budget_->Acquire(bytes));
  bytes_ += bytes;
  return Ok();
}

}  // namespace tarn
