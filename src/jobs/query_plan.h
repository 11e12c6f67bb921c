// The engine's profile as a job's `queryPlan` and `timeline`, and what the plan could prune.
#pragma once

#include "base/json.h"
#include "engine/engine.h"
#include "plan/planner.h"

namespace tarn::jobs {

// Adds both to `statistics`, for a query that ran from `start` to `end`.
void AddQueryPlan(const engine::Profile& profile, Micros start, Micros end, JsonObject& statistics);

// Adds `scanPruning`, if there is anything to say.
void AddPrunings(std::span<const plan::Pruning> prunings, JsonObject& statistics);

}  // namespace tarn::jobs
