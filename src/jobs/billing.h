// What a query's reads cost under on-demand pricing, and the limits on that.
#pragma once

#include <span>

#include "jobs/context.h"
#include "plan/planner.h"

namespace tarn::jobs {

// `estimate` counts as a dry run does, without what clustering saves.
Cost CostOf(std::span<const plan::TableUse> uses, bool estimate);

// Refuses a statement whose estimated cost passes the job's `maximumBytesBilled`.
Status CheckByteLimits(const Context& context, const Cost& estimate);

}  // namespace tarn::jobs
