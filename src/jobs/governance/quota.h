// The daily quotas on bytes billed: one for a project, and one for each member in it.
#pragma once

#include "jobs/context.h"

namespace tarn::jobs {

// Counts `bytes` against the caller's day, which ends at midnight Pacific time; `quotaExceeded`,
// counting nothing, if they do not fit. Negative bytes give some back. Where the project has no
// quota this does nothing: a quota that is set later starts from the day's finished jobs.
Status ChargeQuota(const Context& context, int64_t bytes);

}  // namespace tarn::jobs
