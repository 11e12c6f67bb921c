// Resolving expressions.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast.h"

namespace tarn::sql {

Result<Operand> Resolve(const Scope& scope, const ast::Expr& expr);
Result<std::vector<Operand>> ResolveAll(const Scope& scope, std::span<const ast::ExprPtr> exprs);

// `operand` coerced to `type`, or the error "<what> should return type BOOL, but returns INT64".
Result<ExprPtr> Expect(const Scope& scope, const Operand& operand, const Type& type,
                       std::string_view what);
// The BOOL condition of `scope.clause`; a null pointer if `expr` is one.
Result<ExprPtr> ResolveCondition(const Scope& scope, const ast::ExprPtr& expr);
// The value of an expression that can be worked out without reading any row.
Result<Value> ResolveConstant(const Scope& scope, const ast::Expr& expr, const Type& type,
                              std::string_view what);
// A constant INT64 that is neither NULL nor negative, as LIMIT takes.
Result<int64_t> ResolveCount(const Scope& scope, const ast::Expr& expr, std::string_view what);

// `text` under the collation that the constant `name` spells.
Result<ExprPtr> ApplyCollation(const Scope& scope, const Operand& text, const ast::Expr& name);
// Refuses `project:dataset.name`, unless the environment tolerates it.
Status CheckSpelling(const Scope& scope, const ast::Path& path);

// `operand.field`, of a STRUCT or JSON.
Result<ExprPtr> AccessField(const Scope& scope, const ExprPtr& operand,
                            const ast::Identifier& field);
// The position of `field` in the STRUCT `type`.
Result<size_t> FindStructField(const Type& type, const ast::Identifier& field);
// `range.field`.
Result<ExprPtr> AccessField(const Scope& scope, const RangeVariable& range,
                            const ast::Identifier& field);

// The name that `expr` gives a column or a field that has no alias; empty if none.
std::string ImplicitAlias(const ast::Expr& expr);
std::string AliasOf(const ast::AliasedExpr& item);

// Lets a construct write a value several times and evaluate it once.
class Bindings {
 public:
  explicit Bindings(Analysis& analysis) : analysis_(analysis) {}

  // A simple expression for `value`, valid inside Around().
  ExprPtr Bind(ExprPtr value);
  ExprPtr Around(ExprPtr body);

 private:
  Analysis& analysis_;
  std::vector<Computed> bound_;
};

}  // namespace tarn::sql
