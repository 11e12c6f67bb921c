// SELECT WITH AGGREGATION_THRESHOLD.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// The condition that a group has enough privacy units to be shown. `scope.calls` must have all the
// block's aggregates, which this checks and adds one to.
Result<ExprPtr> ResolveThreshold(const Scope& scope, const ast::Select& select);

}  // namespace tarn::sql
