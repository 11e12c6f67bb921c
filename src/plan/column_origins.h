// Which columns of which tables each column of a query is made from.
//
// Columns are followed down to their leaves: a STRUCT, or an ARRAY of them, stands for each of its
// innermost fields in order. A column that only picks, joins or sorts rows is no origin.
#pragma once

#include <compare>
#include <vector>

#include "sql/statement.h"

namespace tarn::plan {

struct Origin {
  const sql::Table* table;
  uint32_t field;  // a position in its schema
  uint32_t leaf;   // of that field
  bool exact;      // the value arrives unchanged

  auto operator<=>(const Origin&) const = default;
};

struct Origins {
  // Every table that the rows depend on in any way.
  std::vector<const sql::Table*> tables;
  // For each output column and each of its leaves. Empty if there are too many to follow.
  std::vector<std::vector<std::vector<Origin>>> columns;
};

Origins FindOrigins(const sql::RelationPtr& relation);
// `columns` are those of the new row, so a DELETE has none.
Origins FindOrigins(const sql::Mutation& mutation);

}  // namespace tarn::plan
