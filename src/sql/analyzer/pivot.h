// PIVOT and UNPIVOT.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// An Aggregate with a filtered call for each of the values and aggregates.
Result<Rows> ResolvePivot(const Scope& scope, const Rows& input, const ast::Pivot& pivot,
                          SourceLocation at);

// An Unnest of an array with a STRUCT for each group of columns.
Result<Rows> ResolveUnpivot(const Scope& scope, const Rows& input, const ast::Unpivot& unpivot,
                            SourceLocation at);

}  // namespace tarn::sql
