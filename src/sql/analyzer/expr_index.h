// Finding an expression among many without comparing it to each.
#pragma once

#include <optional>
#include <unordered_map>

#include "sql/tree.h"

namespace tarn::sql {

// Maps expressions, as SameExpr compares them, to positions in some list of the caller's.
class ExprIndex {
 public:
  // Does nothing if `expr` is there already, or is volatile and so the same as no other.
  void Add(const ExprPtr& expr, size_t position);
  std::optional<size_t> Find(const Expr& expr) const;

 private:
  std::unordered_multimap<size_t, std::pair<ExprPtr, size_t>> by_hash_;
};

}  // namespace tarn::sql
