// The DuckDB instance. It holds no data, and a query can reach no file, network or extension.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/duckdb/session.h"
#include "engine/engine.h"

namespace tarn::engine {

// Thread-safe.
class Database {
 public:
  // What a query left its session fit for.
  enum class Health { kSound, kSessionBroken, kInstanceBroken };

  // Starts nothing yet. `options.threads` is at least one.
  Database(EngineOptions options, MemoryBudget& memory, ColumnCache& cache);
  ~Database();

  // Lends `use` an idle session, first starting the instance if need be.
  Status WithSession(const std::function<Health(Session&)>& use);

  // Gives memory that queries have freed back to the system.
  static void ReleaseFreedMemory();

 private:
  struct Instance;
  struct Connection;

  Result<std::unique_ptr<Connection>> Take();

  const EngineOptions options_;
  MemoryBudget& memory_;
  ColumnCache& cache_;
  std::mutex mutex_;
  std::shared_ptr<Instance> instance_;
  size_t instances_started_ = 0;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace tarn::engine
