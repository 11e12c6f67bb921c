// Runs planned queries. Nothing of DuckDB shows outside engine/duckdb/.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/memory_budget.h"
#include "sql/tree.h"

namespace tarn::engine {

class Share;

struct EngineOptions {
  int threads = 0;  // 0: one for each core, as far as the memory allows
  std::string spill_folder;
};

// One operator of the plan that ran, in words fit for users.
struct Stage {
  std::string name;            // "Input", "Join", "Aggregate", "Sort"...
  std::string table;           // of an input
  std::vector<size_t> inputs;  // earlier stages
  int64_t rows_read = 0;
  int64_t rows_written = 0;
  Micros cpu_time = 0;
};

struct Profile {
  Micros cpu_time = 0;
  std::vector<Stage> stages;
};

struct RunOptions {
  const Cancellation* cancellation = nullptr;
  // Its claim on the workers. Without one, it has a share of its own of weight 1.
  Share* share = nullptr;
};

// Thread-safe.
class Engine {
 public:
  static Result<std::unique_ptr<Engine>> Start(const EngineOptions& options, MemoryBudget& memory);
  ~Engine();

  // Runs `relation`, whose tables are plan::ScanTables with their pieces, and blocks until it
  // ends. `sink` gets the rows on the calling thread, in order if they have one, in batches that
  // own their buffers and have the relation's column types. A slow sink holds the query back
  // rather than letting rows pile up. No error holds engine text.
  Result<Profile> Run(const sql::RelationPtr& relation, const RunOptions& options,
                      const BatchSink& sink);

  // How many threads run queries at once.
  size_t threads() const;

 private:
  struct Impl;
  explicit Engine(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::engine
