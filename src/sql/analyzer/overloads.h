// Choosing among a built-in function's overloads.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sql/analyzer/analysis.h"
#include "sql/analyzer/operand.h"

namespace tarn::sql {

struct CallSite {
  SourceLocation at;
  // As errors name the callee: "operator" and "+", or "aggregate function" and "SUM".
  std::string_view kind;
  std::string_view name;
  // One for each argument, empty where it is given by position; or none at all.
  std::span<const std::string_view> argument_names;
};

struct ResolvedCall {
  const Function* function;
  std::vector<ExprPtr> arguments;  // coerced, in the parameters' order, with defaults filled in
  Type type;
};

// The closest of `overloads`, once its own checks of the arguments have passed.
Result<ResolvedCall> ResolveOverload(Analysis& analysis, std::span<const Function* const> overloads,
                                     std::span<const Operand> arguments, const CallSite& site);

// A call of the scalar function `name` of the catalogue.
Result<ExprPtr> CallFunction(Analysis& analysis, std::string_view name,
                             std::span<const Operand> arguments, const CallSite& site);
// `left = right`, or another binary operator `name`, which errors show as `symbol`.
Result<ExprPtr> CallOperator(Analysis& analysis, std::string_view name, std::string_view symbol,
                             const Operand& left, const Operand& right);

Error NoMatchingSignature(const CallSite& site, std::span<const Operand> arguments,
                          std::span<const std::string> signatures);

}  // namespace tarn::sql
