// A connection to DuckDB, and what Tarn's functions find through it.
#pragma once

#include "engine/cache/column_cache.h"
#include "engine/lowering/lower.h"

namespace duckdb {
class ClientContext;
}

namespace tarn::engine {

// Runs one query at a time.
struct Session {
  duckdb::ClientContext& context;
  MemoryBudget& memory;
  ColumnCache& cache;
  size_t threads;
  const Lowered* query = nullptr;

  static Session& Of(duckdb::ClientContext& context);
};

}  // namespace tarn::engine
