// Resolving the expressions that have syntax of their own and become calls or casts.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast.h"

namespace tarn::sql {

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Unary& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Binary& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Logical& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Is& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Between& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Quantified& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Case& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Subscript& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Cast& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Extract& node, SourceLocation at);
Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Interval& node, SourceLocation at);

// MONTH or WEEK(MONDAY), as an operand for a PART parameter.
Result<Operand> ResolveDatePart(const ast::Expr& part);
// The count and the part of `INTERVAL n PART`, appended to `arguments`.
Status ResolveIntervalArguments(const Scope& scope, const ast::Interval& interval,
                                std::vector<Operand>& arguments);
// Casts to STRING the operands of CONCAT or || that are other scalars.
Status CastForConcat(const Scope& scope, std::span<Operand> operands);

}  // namespace tarn::sql
