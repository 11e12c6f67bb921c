// Which fields of nested columns a query reads, since only those are billed.
#pragma once

#include <unordered_map>
#include <vector>

#include "sql/tree.h"

namespace tarn::plan {

// One for each leaf of a type, in the order of ColumnStatistics::leaf_bytes.
using Leaves = std::vector<bool>;

// Adds `more` to `leaves`, which may be empty.
void AddLeaves(const Leaves& more, Leaves& leaves);

// By column id, for columns with several leaves. One that is absent has none of its values read.
std::unordered_map<int, Leaves> FindUsedLeaves(const sql::RelationPtr& root);

}  // namespace tarn::plan
