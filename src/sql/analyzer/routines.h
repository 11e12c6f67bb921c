// Expanding calls of user-defined functions and table functions.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// A scalar or aggregate function, in SQL or JavaScript.
Result<ExprPtr> CallRoutine(const Scope& scope, const Routine& routine, const ast::Call& call,
                            SourceLocation at);

// A table function. `piped`, if given, is its first table argument.
Result<Output> CallTableRoutine(const Scope& scope, const Routine& routine,
                                const ast::TableCall& call, const Output* piped);

struct NamedTable {
  std::string name;
  Output table;
};
// A query of Tarn's own, expanded as the body of a table function with these arguments.
Result<Output> ExpandQuery(const Scope& scope, std::string sql,
                           const std::vector<NamedTable>& tables,
                           std::span<const NamedColumn> values);

// The argument of each parameter, of which the first `required` must be given. That of the first
// table is left null if it is `piped`.
Result<std::vector<const ast::Expr*>> ArrangeArguments(const Routine& routine,
                                                       std::span<const ast::Argument> arguments,
                                                       bool piped, size_t required,
                                                       SourceLocation at);

// `TABLE name` or `(query)`, as an argument of a table function.
Result<Output> ResolveTableArgument(const Scope& scope, const ast::Expr& argument);

}  // namespace tarn::sql
