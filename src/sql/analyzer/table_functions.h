// Calls of table functions, built in or user-defined.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// `piped`, if given, is the function's first table argument.
Result<Output> ResolveTableCall(const Scope& scope, const ast::TableCall& call,
                                const Output* piped);

}  // namespace tarn::sql
