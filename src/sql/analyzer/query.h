// Resolving queries.
#pragma once

#include <span>
#include <string_view>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// `scope` is what encloses the query, and so what it may be correlated with.
Result<Output> ResolveQuery(const Scope& scope, const ast::Query& query);

// A query's result as a FROM item, and the other way round.
Rows RowsOf(const Output& output, std::string_view alias = {});
Output OutputOf(Analysis& analysis, const Rows& rows);
// A value table of STRUCTs as a column for each field; any other result as it is.
Output Flatten(Analysis& analysis, Output output);

// ORDER BY over rows that are complete. It may hold window calls, but no aggregates.
Result<RelationPtr> ResolveOrderBy(const Scope& scope, const Rows& rows,
                                   std::span<const ast::OrderItem> items);
Result<RelationPtr> ResolveLimit(const Scope& scope, RelationPtr input, const ast::Limit& limit);

}  // namespace tarn::sql
