// Expanding calls of user-defined functions and table functions.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// A scalar or aggregate function, in SQL or JavaScript.
Result<ExprPtr> CallRoutine(const Scope& scope, const Routine& routine, const ast::Call& call,
                            bool safe, SourceLocation at);

// A table function. `piped`, if given, is its first table argument.
Result<Output> CallTableRoutine(const Scope& scope, const Routine& routine,
                                const ast::TableCall& call, const Output* piped);

// `TABLE name` or `(query)`, as an argument of a table function.
Result<Output> ResolveTableArgument(const Scope& scope, const ast::Expr& argument);

}  // namespace tarn::sql
