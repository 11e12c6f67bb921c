// One SELECT block.
#pragma once

#include <span>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// `order_by` is the query's, which sees the block's FROM clause as well as its items.
Result<Output> ResolveSelect(const Scope& scope, const ast::Select& select,
                             std::span<const ast::OrderItem> order_by);
// `|> SELECT`, which does not aggregate.
Result<Output> ResolvePipeSelect(const Scope& scope, const ast::Select& select, Rows input);

}  // namespace tarn::sql
