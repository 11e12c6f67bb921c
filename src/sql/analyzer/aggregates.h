// Resolving aggregate and window calls, and the sort keys that they share with ORDER BY.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sql/analyzer/calls.h"

namespace tarn::sql {

// Adds an aggregate or window call to `scope.calls`, and gives a reference to its result.
Result<ExprPtr> ResolveAggregateCall(const Scope& scope, const BuiltinCall& call);
// GROUPING(key), likewise.
Result<ExprPtr> ResolveGrouping(const Scope& scope, const ast::Expr& key);
// An array of `row` for each row of the group that passes `filter`, if there is one, likewise.
ExprPtr CollectRows(const Scope& scope, const ExprPtr& row, ExprPtr filter);
// Fails unless the aggregate function `name` may be called here.
Status CheckAggregateAllowed(const Scope& scope, std::string_view name, SourceLocation at);
// Fails if a WINDOW clause defines a name twice or builds on a window wrongly.
Status CheckNamedWindows(std::span<const ast::NamedWindow> windows);

// Marks a block as resolving a call's arguments, for as long as it lives.
class InsideCall {
 public:
  InsideCall(Calls& calls, Calls::Inside inside)
      : calls_(calls), before_(std::exchange(calls.inside, inside)) {}
  InsideCall(const InsideCall&) = delete;
  InsideCall& operator=(const InsideCall&) = delete;
  ~InsideCall() { calls_.inside = before_; }

 private:
  Calls& calls_;
  Calls::Inside before_;
};

// The key that sorts by `value` as `item` says.
Result<SortKey> MakeSortKey(const Scope& scope, const Operand& value, const ast::OrderItem& item);
Result<std::vector<SortKey>> ResolveSortKeys(const Scope& scope,
                                             std::span<const ast::OrderItem> items);
Result<std::vector<ExprPtr>> ResolvePartitionKeys(const Scope& scope,
                                                  std::span<const ast::ExprPtr> exprs);

}  // namespace tarn::sql
