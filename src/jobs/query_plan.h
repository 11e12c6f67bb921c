// The engine's profile as a job's `queryPlan` and `timeline`.
#pragma once

#include "base/json.h"
#include "engine/engine.h"

namespace tarn::jobs {

// Adds both to `statistics`, for a query that ran from `start` to `end`.
void AddQueryPlan(const engine::Profile& profile, Micros start, Micros end, JsonObject& statistics);

}  // namespace tarn::jobs
