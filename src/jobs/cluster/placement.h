// Choosing where a planned query runs, and running it there.
#pragma once

#include "engine/engine.h"
#include "jobs/context.h"

namespace tarn::jobs {

// As RunInSlots, but on the cluster if there is one, the query reads enough `bytes`, and it
// qualifies. Whatever the cluster fails at runs locally, so every error is the local engine's.
// With a cluster, `statistics` gains `placement`, which says where it ran and why.
Result<engine::Profile> RunPlaced(Context& context, const sql::RelationPtr& relation, int64_t bytes,
                                  const BatchSink& sink, JsonObject& statistics);

}  // namespace tarn::jobs
