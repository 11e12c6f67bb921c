// Finding the conditions that hold for every row that a scan contributes to the result.
#pragma once

#include <unordered_map>

#include "plan/predicate.h"
#include "sql/tree.h"

namespace tarn::plan {

// For each TableScan in `root`, conditions such that leaving out a row that fails one changes
// nothing. They are carried down through projections, joins, grouping, unions and CTEs. They may
// also refer to columns from elsewhere, and are for pruning only: the tree keeps its filters.
std::unordered_map<const sql::Relation*, Conjuncts> FindScanFilters(const sql::RelationPtr& root);

}  // namespace tarn::plan
