// Fold, of sql/tree_walk.h.
#include "sql/tree_walk.h"
#include "values/cast.h"

namespace tarn::sql {
namespace {

using Lookup = std::function<std::optional<Value>(int id)>;
using Folded = Result<std::optional<Value>>;

// The values of the expression's children, in order.
Result<std::optional<std::vector<Value>>> FoldChildren(const Expr& expr, const Lookup& lookup) {
  std::vector<const Expr*> children;
  ForEachChild(expr, {.expr = [&](const ExprPtr& child) { children.push_back(child.get()); }});
  std::vector<Value> values;
  for (const Expr* child : children) {
    TARN_TRY(std::optional<Value> value, Fold(*child, lookup));
    if (!value) return std::nullopt;
    values.push_back(*std::move(value));
  }
  return values;
}

Folded Run(Kernel kernel, const Expr& expr, const Lookup& lookup, bool lazy, bool safe,
           const void* bound) {
  if (kernel == nullptr) return std::nullopt;
  const auto arguments = FoldChildren(expr, lookup);
  // An argument that fails may be one that the function would not have evaluated.
  if (!arguments.ok()) return lazy ? Folded(std::nullopt) : Folded(arguments.status());
  if (!*arguments) return std::nullopt;
  TARN_TRY(Value value, Invoke(kernel, **arguments, expr.type, safe, bound));
  return value;
}

Folded FoldLet(const Let& let, const Lookup& lookup) {
  std::vector<std::pair<int, Value>> bound;
  const Lookup inner = [&](int id) -> std::optional<Value> {
    for (const auto& [column, value] : bound) {
      if (column == id) return value;
    }
    return lookup ? lookup(id) : std::nullopt;
  };
  for (const Computed& binding : let.bindings) {
    TARN_TRY(std::optional<Value> value, Fold(*binding.value, inner));
    if (!value) return std::nullopt;
    bound.emplace_back(binding.column.id, *std::move(value));
  }
  return Fold(*let.body, inner);
}

}  // namespace

Result<std::optional<Value>> Fold(const Expr& expr, const Lookup& lookup) {
  if (const auto* literal = expr.As<Literal>()) return literal->value;
  if (const auto* ref = expr.As<ColumnRef>()) return lookup ? lookup(ref->id) : std::nullopt;
  if (const auto* let = expr.As<Let>()) return FoldLet(*let, lookup);
  if (const auto* call = expr.As<Call>()) {
    const uint32_t traits = call->function->traits;
    if ((traits & kVolatile) != 0) return std::nullopt;
    const bool lazy = (traits & kConditional) != 0 || IsCall(expr, "$and") || IsCall(expr, "$or");
    return Run(call->function->kernel, expr, lookup, lazy, call->safe, call->bound.get());
  }
  if (const auto* cast = expr.As<Cast>()) {
    const auto find = cast->format ? FindFormatCast : FindCast;
    return Run(find(cast->operand->type, expr.type), expr, lookup, false, cast->safe, nullptr);
  }
  if (expr.As<Subquery>() != nullptr) return std::nullopt;
  TARN_TRY(const auto parts, FoldChildren(expr, lookup));
  if (!parts) return std::nullopt;
  const auto* field = expr.As<GetField>();
  if (field == nullptr) return Value::Nested(expr.type, *parts);
  const Value& whole = parts->front();
  return whole.is_null() ? Value::Null(expr.type) : Value(whole.cell()[field->index]);
}

}  // namespace tarn::sql
