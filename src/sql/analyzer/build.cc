#include "sql/analyzer/build.h"

#include <algorithm>

namespace tarn::sql {
namespace {

// A call of an operator that has a single overload.
ExprPtr Operator(std::string_view name, Type type, std::vector<ExprPtr> arguments) {
  return MakeExpr(std::move(type), Call{FindFunction(name).front(), std::move(arguments)});
}

ExprPtr Connect(std::string_view name, std::vector<ExprPtr> conditions) {
  std::erase(conditions, nullptr);
  if (conditions.size() < 2) return conditions.empty() ? nullptr : conditions[0];
  return Operator(name, TypeKind::kBool, std::move(conditions));
}

RelationPtr ProjectOnto(std::vector<ColumnDef> columns, Project project) {
  for (const Computed& computed : project.computed) columns.push_back(computed.column);
  return MakeRelation(std::move(columns), std::move(project));
}

}  // namespace

ExprPtr NullOf(const Type& type) { return MakeLiteral(Value::Null(type)); }
ExprPtr BoolOf(bool value) { return MakeLiteral(Value::Bool(value)); }
ExprPtr Int64Of(int64_t value) { return MakeLiteral(Value::Int64(value)); }

ExprPtr Nest(const Type& type, std::vector<ExprPtr> parts) {
  std::vector<Value> values;
  for (const ExprPtr& part : parts) {
    const auto* literal = part->As<Literal>();
    if (literal == nullptr) return MakeExpr(type, MakeNested{std::move(parts)});
    values.push_back(literal->value);
  }
  return MakeLiteral(Value::Nested(type, values));
}

ExprPtr Tuple(std::vector<ExprPtr> parts) {
  std::vector<StructField> fields;
  for (const ExprPtr& part : parts) fields.push_back({"", part->type});
  return Nest(Type::Struct(std::move(fields)), std::move(parts));
}

ExprPtr FieldOf(const ExprPtr& structure, size_t index) {
  const Type& type = structure->type.fields()[index].type;
  if (const auto* nested = structure->As<MakeNested>()) return nested->parts[index];
  if (const auto* literal = structure->As<Literal>()) {
    if (literal->value.is_null()) return NullOf(type);
    return MakeLiteral(Value(literal->value.cell()[index]));
  }
  return MakeExpr(type, GetField{structure, index});
}

ExprPtr Not(ExprPtr condition) { return Operator("$not", TypeKind::kBool, {std::move(condition)}); }

ExprPtr IsNull(ExprPtr value) { return Operator("$is_null", TypeKind::kBool, {std::move(value)}); }

ExprPtr Equal(ExprPtr left, ExprPtr right) {
  return Operator("$equal", TypeKind::kBool, {std::move(left), std::move(right)});
}

ExprPtr And(std::vector<ExprPtr> conditions) { return Connect("$and", std::move(conditions)); }

ExprPtr Or(std::vector<ExprPtr> conditions) { return Connect("$or", std::move(conditions)); }

ExprPtr Choose(std::vector<ExprPtr> branches) {
  if (branches.size() == 1) return branches[0];
  Type type = branches.back()->type;
  return Operator("$case", std::move(type), std::move(branches));
}

bool IsSimple(const Expr& expr) {
  if (const auto* field = expr.As<GetField>()) return IsSimple(*field->operand);
  return expr.As<Literal>() != nullptr || expr.As<ColumnRef>() != nullptr;
}

std::vector<int> ReferencedIds(const ExprPtr& expr) {
  std::vector<int> ids;
  Walk(expr, {.expr = [&](const ExprPtr& part) {
         if (const auto* ref = part->As<ColumnRef>()) ids.push_back(ref->id);
       }});
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

bool RefersTo(const ExprPtr& expr, std::span<const ColumnDef> columns) {
  const std::vector<int> ids = ReferencedIds(expr);
  return std::ranges::any_of(
      columns, [&](const ColumnDef& column) { return std::ranges::binary_search(ids, column.id); });
}

RelationPtr OneRow() { return MakeRelation({}, SingleRow{}); }

RelationPtr Extend(RelationPtr input, std::vector<Computed> computed) {
  if (computed.empty()) return input;
  std::vector<ColumnDef> columns = input->columns;
  return ProjectOnto(std::move(columns), {std::move(input), std::move(computed)});
}

RelationPtr Compute(RelationPtr input, std::vector<Computed> computed) {
  return ProjectOnto({}, {std::move(input), std::move(computed)});
}

RelationPtr Narrow(const RelationPtr& input, std::vector<ColumnDef> columns) {
  if (std::ranges::equal(input->columns, columns, {}, &ColumnDef::id, &ColumnDef::id)) return input;
  const auto* project = input->As<Project>();
  return MakeRelation(std::move(columns), project != nullptr ? *project : Project{input});
}

RelationPtr Where(RelationPtr input, ExprPtr condition, bool barrier) {
  if (!condition) return input;
  std::vector<ColumnDef> columns = input->columns;
  return MakeRelation(std::move(columns), Filter{std::move(input), std::move(condition), barrier});
}

RelationPtr Relate(Join join) {
  std::vector<ColumnDef> columns = join.left->columns;
  columns.insert(columns.end(), join.right->columns.begin(), join.right->columns.end());
  return MakeRelation(std::move(columns), std::move(join));
}

RelationPtr Relate(Unnest unnest) {
  std::vector<ColumnDef> columns = unnest.input->columns;
  columns.push_back(unnest.element);
  if (unnest.offset) columns.push_back(*unnest.offset);
  return MakeRelation(std::move(columns), std::move(unnest));
}

RelationPtr Relate(Aggregate aggregate) {
  std::vector<ColumnDef> columns;
  for (const Computed& key : aggregate.keys) columns.push_back(key.column);
  for (const AggregateCall& call : aggregate.calls) columns.push_back(call.column);
  for (const auto& grouping : aggregate.groupings) columns.push_back(grouping.first);
  return MakeRelation(std::move(columns), std::move(aggregate));
}

RelationPtr Relate(Window window) {
  if (window.calls.empty()) return window.input;
  std::vector<ColumnDef> columns = window.input->columns;
  for (const WindowCall& call : window.calls) columns.push_back(call.call.column);
  return MakeRelation(std::move(columns), std::move(window));
}

}  // namespace tarn::sql
