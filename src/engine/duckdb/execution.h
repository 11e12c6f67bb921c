// One lowered query, from its text to its last row.
#pragma once

#include "engine/duckdb/database.h"
#include "engine/workers.h"

namespace tarn::engine {

// Runs `query`, whose columns have `types`, as Engine::Run promises.
Result<Profile> Execute(Database& database, Workers& workers, const Lowered& query,
                        std::span<const Type> types, const RunOptions& options,
                        const BatchSink& sink);

}  // namespace tarn::engine
