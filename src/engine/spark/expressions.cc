// Scalar expressions and subqueries. Constants are folded by Tarn's own kernels, so any function
// may be applied to them.
#include <algorithm>

#include "engine/spark/lowerer.h"
#include "sql/tree_walk.h"

namespace tarn::engine::spark {
namespace {

using Kind = sql::Subquery::Kind;

// "the function ROUND(BIGNUMERIC, INT64)" or "the operator add(DATE, INTERVAL)".
std::string Describe(const sql::Call& call) {
  std::vector<std::string> types;
  for (const sql::ExprPtr& argument : call.arguments) {
    types.emplace_back(KindName(argument->type.kind()));
  }
  const std::string_view name = call.function->name();
  const bool is_operator = name.starts_with('$');
  return Format("the {} {}{}({})", is_operator ? "operator" : "function", call.safe ? "SAFE." : "",
                name.substr(is_operator ? 1 : 0), Join(types, ", "));
}

const sql::Subquery* AsIn(const sql::ExprPtr& expr) {
  const auto* subquery = expr->As<sql::Subquery>();
  return subquery != nullptr && subquery->kind == Kind::kIn ? subquery : nullptr;
}

}  // namespace

Term Lowerer::LowerOn(Select& rows, const sql::ExprPtr& expr, Use use) {
  Select* const outer = std::exchange(rows_, &rows);
  const size_t before = subqueries_;
  Term value = Expression(expr, use);
  if (subqueries_ > before) rows.RestoreOrder();
  rows_ = outer;
  return value;
}

Term Lowerer::Expression(const sql::ExprPtr& expr, Use use) {
  if (!failure_.ok() || !Fits(expr->type)) return {"NULL", expr->type};
  const auto folded = sql::Fold(*expr, [&](int id) {
    const auto found = columns_.find(id);
    return found == columns_.end() ? std::nullopt : found->second.constant;
  });
  if (!folded.ok()) return Refuse("an expression of constants that fails", expr->type);
  Term value = !*folded               ? Compute(*expr, use)
               : (*folded)->is_null() ? Constant(Value::Null(expr->type))
                                      : Constant(**folded);
  Bound(value.sql);
  // As a column, a subquery runs once, and may be passed to a function that takes a lambda.
  const auto* call = expr->As<sql::Call>();
  const bool queries =
      expr->As<sql::Subquery>() != nullptr ||
      (call != nullptr && sql::IsCall(*expr, "$not") && AsIn(call->arguments[0]) != nullptr);
  if (queries && rows_ != nullptr && use == Use::kValue && !value.cheap())
    value = NewColumn(*rows_, value);
  return value.As(expr->type);
}

Term Lowerer::Compute(const sql::Expr& expr, Use use) {
  if (const auto* ref = expr.As<sql::ColumnRef>()) return Reference(ref->id);
  if (const auto* call = expr.As<sql::Call>()) return LowerCall(*call, expr.type, use);
  if (const auto* let = expr.As<sql::Let>()) return LowerLet(let->bindings, let->body, use);
  if (const auto* field = expr.As<sql::GetField>()) {
    return Member(Expression(field->operand), field->index);
  }
  if (const auto* nested = expr.As<sql::MakeNested>()) {
    std::vector<std::string> parts;
    for (const sql::ExprPtr& part : nested->parts) parts.push_back(Expression(part).sql);
    return {NestedSql(expr.type, parts), expr.type};
  }
  if (const auto* cast = expr.As<sql::Cast>()) {
    if (cast->format) return Refuse("CAST with a FORMAT", expr.type);
    const Term value = Expression(cast->operand);
    if (auto term = LowerCast(value, expr.type, cast->safe)) return *std::move(term);
    return Refuse(
        Format("a CAST from {} to {}", KindName(value.type.kind()), KindName(expr.type.kind())),
        expr.type);
  }
  return LowerSubquery(*expr.As<sql::Subquery>(), expr.type, use);
}

Term Lowerer::Reference(int id) {
  const Term& value = ColumnOf(id);
  const auto is_far = [&](Name name) { return depth_ - depths_[name.number] > 1; };
  if (std::ranges::none_of(NamesIn(value.sql), is_far)) return value;
  return Refuse("a subquery that is correlated across two levels", value.type);
}

Term Lowerer::LowerCall(const sql::Call& call, const Type& type, Use use) {
  const std::string_view name = call.function->name();
  if (name == "$not" && AsIn(call.arguments[0]) != nullptr) {
    return InSubquery(*AsIn(call.arguments[0]), true, use);
  }
  std::vector<Term> arguments;
  for (const sql::ExprPtr& argument : call.arguments) {
    arguments.push_back(Expression(argument, name == "$and" || name == "$or" ? use : Use::kValue));
  }
  if (failure_.ok() && !call.safe && !call.bound) {
    if (auto term = LowerFunction(*call.function, arguments, type)) return *std::move(term);
  }
  return Refuse(call.bound ? "a JavaScript or remote function" : Describe(call), type);
}

// Nothing on the allow-list is volatile, so a binding may be written out wherever it is read.
Term Lowerer::LowerLet(std::span<const sql::Computed> bindings, const sql::ExprPtr& body, Use use) {
  for (const auto& [column, value] : bindings) Define(column, Expression(value));
  return Expression(body, use);
}

Select Lowerer::Enclosed(const sql::RelationPtr& relation, bool in_array_order) {
  ++subqueries_;
  ++depth_;
  std::swap(in_array_order_, in_array_order);
  Select* const outer = std::exchange(rows_, nullptr);
  Select rows = Relation(relation);
  rows_ = outer;
  in_array_order_ = in_array_order;
  --depth_;
  return rows;
}

Term Lowerer::LowerSubquery(const sql::Subquery& subquery, const Type& type, Use use) {
  if (subquery.kind == Kind::kIn) return InSubquery(subquery, false, use);
  const auto* project = subquery.query->As<sql::Project>();
  if (subquery.kind == Kind::kScalar && project != nullptr &&
      project->input->As<sql::SingleRow>() != nullptr) {
    return LowerLet(project->computed, sql::MakeRef(subquery.query->columns[0]), use);
  }
  Select rows = Enclosed(subquery.query, subquery.kind == Kind::kArray);
  if (subquery.kind == Kind::kExists) {
    return {Format("(EXISTS ({}))", std::move(rows).Render({})), type};
  }
  const Term value = ColumnOf(subquery.query->columns[0].id);
  if (subquery.kind == Kind::kScalar) {
    return Term("(" + std::move(rows).Render({{*value.column}}) + ")", type).Bounded(value.bound);
  }
  const Name array = NewName();
  const std::vector<OrderTerm> order = rows.TakeOrder();
  rows.Group("", {{array, Collect(value, order).sql}});
  return {Format("coalesce(({}), array())", std::move(rows).Render({{array}})), type};
}

// Spark's IN and NOT IN give false in place of NULL, so a value needs both.
Term Lowerer::InSubquery(const sql::Subquery& subquery, bool negated, Use use) {
  const Term value = Expression(subquery.operand);
  Select rows = Enclosed(subquery.query);
  const Term item = ColumnOf(subquery.query->columns[0].id);
  if (!ComparesPlainly(value, item)) {
    return Refuse(Format("IN with a subquery of {}", KindName(item.type.kind())), TypeKind::kBool);
  }
  const std::string query = std::move(rows).Render({{*item.column}});
  const auto test = [&](bool absent) {
    return Format("({} {}IN ({}))", value.sql, absent ? "NOT " : "", query);
  };
  if (use == Use::kTruth) return {test(negated), TypeKind::kBool};
  return {Format("(CASE WHEN {} THEN true WHEN {} THEN false END)", test(negated), test(!negated)),
          TypeKind::kBool};
}

}  // namespace tarn::engine::spark
