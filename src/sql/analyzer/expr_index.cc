#include "sql/analyzer/expr_index.h"

#include "sql/tree_walk.h"

namespace tarn::sql {
namespace {

size_t Mix(size_t hash, size_t more) { return (hash ^ more) * 0x9E3779B97F4A7C15 + (hash >> 29); }

size_t HashOf(const Value& value) {
  const TypeKind kind = value.type().kind();
  if (value.is_null() || !value.type().fields().empty() || value.type().collated()) return 0;
  if (IsText(kind)) return std::hash<std::string_view>()(value.text());
  if (kind == TypeKind::kFloat64) return std::hash<double>()(value.cell().As<double>());
  return kind == TypeKind::kDate || PhysicalWidth(kind) == sizeof(int64_t) ? value.integer() : 0;
}

// Equal for expressions that are the same. It leaves out a Let's body, whose ids may differ.
size_t HashOf(const Expr& expr) {
  size_t hash = expr.node.index();
  if (const auto* literal = expr.As<Literal>()) return Mix(hash, HashOf(literal->value));
  if (const auto* ref = expr.As<ColumnRef>()) return Mix(hash, ref->id);
  if (const auto* field = expr.As<GetField>()) return Mix(HashOf(*field->operand), field->index);
  if (const auto* cast = expr.As<Cast>()) return Mix(hash, HashOf(*cast->operand));
  if (const auto* let = expr.As<Let>()) return Mix(hash, HashOf(*let->bindings[0].value));
  if (const auto* call = expr.As<Call>()) {
    hash = std::hash<const Function*>()(call->function);
    for (const ExprPtr& argument : call->arguments) hash = Mix(hash, HashOf(*argument));
  } else if (const auto* nested = expr.As<MakeNested>()) {
    for (const ExprPtr& part : nested->parts) hash = Mix(hash, HashOf(*part));
  }
  return hash;
}

}  // namespace

void ExprIndex::Add(const ExprPtr& expr, size_t position) {
  if (!IsVolatile(expr) && !Find(*expr)) by_hash_.emplace(HashOf(*expr), std::pair(expr, position));
}

std::optional<size_t> ExprIndex::Find(const Expr& expr) const {
  if (by_hash_.empty()) return std::nullopt;
  for (auto [entry, end] = by_hash_.equal_range(HashOf(expr)); entry != end; ++entry) {
    if (SameExpr(*entry->second.first, expr)) return entry->second.second;
  }
  return std::nullopt;
}

}  // namespace tarn::sql
