// Resolving calls by name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/analyzer/overloads.h"
#include "sql/analyzer/scope.h"
#include "sql/syntax/ast.h"

namespace tarn::sql {

Result<Operand> ResolveCall(const Scope& scope, const ast::Call& call, SourceLocation at);

// A call of a function of the catalogue.
struct BuiltinCall {
  const ast::Call& syntax;
  SourceLocation at;
  std::string name;  // upper case, without SAFE.

  std::span<const Function* const> overloads;
};

// Resolves the arguments in `scope` and picks the overload.
Result<ResolvedCall> ResolveBuiltin(const Scope& scope, const BuiltinCall& call);

// Refuses OVER, DISTINCT, ORDER BY and the like on `call`, of the function that `what` describes.
Status RefuseModifiers(const ast::Call& call, std::string_view what, SourceLocation at);
// The name of each argument, or nothing if none has one. Refuses repeats and a wrong order.
Result<std::vector<std::string_view>> ArgumentNames(std::span<const ast::Argument> arguments);

}  // namespace tarn::sql
