// From an analyzed query to one that the engine can run: what to read, and what that costs.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "plan/obstacles.h"
#include "plan/scan_table.h"
#include "sql/tree.h"

namespace tarn::plan {

// What a query reads of one table, over all its scans. A column read twice counts once.
struct TableUse {
  std::shared_ptr<const ScanTable> table;
  std::set<size_t> fields;
  std::set<size_t> shards;      // those that partition pruning kept
  int64_t estimated_bytes = 0;  // what a dry run reports
  int64_t bytes = 0;            // after clustering has skipped whole pieces
  // The rows that `bytes` stands for, if every scan filters on a clustering column; the engine
  // then skips blocks of them too.
  std::optional<int64_t> clustered_rows = 0;
};

// How one scan fared with its table's partitioning, or with its clustering.
struct Pruning {
  std::shared_ptr<const ScanTable> table;
  std::vector<std::string> columns;
  std::optional<size_t> shards_read;  // absent for clustering
  std::optional<Obstacle> obstacle;   // why it skips nothing
};

struct Plan {
  sql::RelationPtr relation;  // nullptr in a dry run
  std::vector<TableUse> uses;
  std::vector<Pruning> prunings;
};

struct PlanOptions {
  bool dry_run = false;
  // Only checks access and required filters: the uses name their tables, but count nothing.
  bool check_only = false;

  // Sees the uses, with their estimates, before any external file is read. It may refuse.
  std::function<Status(std::vector<TableUse>& uses)> approve;
};

// Drops unused columns, prunes, and enforces required partition filters.
Result<Plan> MakePlan(const sql::RelationPtr& relation, const PlanOptions& options);

}  // namespace tarn::plan
