// Pipe syntax.
#pragma once

#include <span>

#include "sql/analyzer/ctes.h"
#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// `input` after each of `pipes`. The CTEs of `|> WITH` are added to `with`.
Result<Output> ResolvePipes(const Scope& scope, Rows input,
                            std::span<const ast::PipeOperator> pipes, WithClause& with);

}  // namespace tarn::sql
