// What the analyzer makes of a query or a DML statement.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/tree.h"

namespace tarn::sql {

struct Query {
  RelationPtr relation;
  // One for each of the relation's columns; empty where the query gives none. A top-level
  // SELECT AS STRUCT has been flattened into its fields.
  std::vector<std::string> names;
  // False if it reads the clock or the caller, or calls anything volatile or JavaScript.
  bool deterministic = true;
};

// What a row of a Mutation does.
enum class RowAction : int64_t { kInsert, kUpdate, kDelete };

// INSERT, UPDATE, DELETE or MERGE, as one query that yields the rows to change.
struct Mutation {
  enum class Kind { kInsert, kUpdate, kDelete, kMerge } kind;
  TablePtr target;
  // Its columns are: the RowAction; the target's row id (NULL to insert); then the new row, which
  // is each visible column of the target and, if it has one, _PARTITIONTIME (NULL for "now").
  // A DELETE has only the first two. Defaults are filled in, and types are the target's. A target
  // row that matches several source rows appears once for each.
  RelationPtr rows;
  bool only_inserts = false;  // an INSERT, or a MERGE with no other action
};

}  // namespace tarn::sql
