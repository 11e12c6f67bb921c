// The FROM clause.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// `scope` is what encloses the query that the item belongs to.
Result<Rows> ResolveFrom(const Scope& scope, const ast::FromItem& item);
// `left` joined to the right side of `join`.
Result<Rows> ResolveJoin(const Scope& scope, Rows left, const ast::Join& join);
// PIVOT, UNPIVOT, TABLESAMPLE or MATCH_RECOGNIZE.
Result<Rows> ResolveTableOperator(const Scope& scope, const Rows& input,
                                  const ast::TableOperator& op);

// The names of two FROM items side by side. Refuses an alias that both have.
Result<Names> MergeNames(Names left, const Names& right, SourceLocation at);

}  // namespace tarn::sql
