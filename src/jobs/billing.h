// What a query's reads cost under on-demand pricing, and the limits on that.
#pragma once

#include <span>

#include "engine/engine.h"
#include "jobs/context.h"
#include "plan/planner.h"

namespace tarn::jobs {

// `estimate` counts as a dry run does, without what clustering saves.
Cost CostOf(std::span<const plan::TableUse> uses, bool estimate);

// Lowers the bytes of clustered tables to the share of their rows that the engine did not skip.
void CreditSkippedBlocks(const engine::Profile& profile, std::span<plan::TableUse> uses);

// The bytes processed, rounded up to a MiB and to 10 MiB for each table.
int64_t BilledBytes(const Cost& cost);

// Refuses a statement whose estimated cost passes the job's `maximumBytesBilled`, or a script's
// `statementByteBudget`.
Status CheckByteLimits(const Context& context, const Cost& estimate);

}  // namespace tarn::jobs
