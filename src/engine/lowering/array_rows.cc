// Subqueries over arrays, as list functions with lambdas. The engine's own way, which turns
// them into joins, is many times slower, loses the order of the elements, and evaluates them once
// for all rows whose arrays it takes as equal.
#include <algorithm>

#include "engine/lowering/comparisons.h"
#include "engine/lowering/lowerer.h"
#include "engine/lowering/support_kernels.h"
#include "sql/tree_walk.h"

namespace tarn::engine {
namespace {

using sql::ColumnDef;
using sql::ExprPtr;
using sql::RelationPtr;

// The engine's time to plan doubles with each lambda inside another.
constexpr int kDeepestLambda = 20;

// Any other array is the same for all rows, and is better read once, as a table.
bool VariesOrIsShort(const ExprPtr& array) {
  constexpr int64_t kShortBytes = 256;
  if (const auto* literal = array->As<sql::Literal>()) {
    return LogicalBytes(literal->value.cell()) <= kShortBytes;
  }
  if (const auto* nested = array->As<sql::MakeNested>()) {
    if (nested->parts.size() <= kShortBytes / 8) return true;
  }
  bool varies = false;
  sql::Walk(array, {[&](const ExprPtr& part) { varies |= part->As<sql::ColumnRef>() != nullptr; }});
  return varies;
}

bool CanReduce(const sql::AggregateCall& call) {
  if (call.having) return false;
  if (IsCollector(call)) return true;
  if (call.arguments.size() > 1) return false;
  const std::string_view name = call.function->name();
  if (name != "MIN" && name != "MAX") return true;
  return !NeedsKey(call.column.type) && (name == "MAX" || !call.column.type.Is(TypeKind::kFloat64));
}

// True for a field of one of `columns`: unnesting it gives no more rows than the data has.
bool IsFieldOf(const sql::Expr& expr, std::span<const ColumnDef> columns) {
  if (const auto* field = expr.As<sql::GetField>()) return IsFieldOf(*field->operand, columns);
  const auto* ref = expr.As<sql::ColumnRef>();
  return ref != nullptr && std::ranges::count(columns, ref->id, &ColumnDef::id) != 0;
}

// Rows that are written out count only `in_union`.
bool CanRunOnArray(const sql::Relation& relation, bool in_union = false) {
  constexpr size_t kMostWritten = 64;
  if (relation.As<sql::SingleRow>() != nullptr) return in_union;
  if (const auto* values = relation.As<sql::Values>())
    return in_union && values->rows.rows <= kMostWritten;
  if (const auto* set = relation.As<sql::SetOperation>()) {
    return !set->distinct && set->inputs.size() <= kMostWritten &&
           std::ranges::all_of(set->inputs,
                               [](const auto& input) { return CanRunOnArray(*input, true); });
  }
  if (const auto* unnest = relation.As<sql::Unnest>()) {
    if (unnest->outer || unnest->condition) return false;
    return unnest->input->As<sql::SingleRow>() != nullptr
               ? VariesOrIsShort(unnest->array) && !NeedsSubquery(unnest->array)
               : IsFieldOf(*unnest->array, unnest->input->columns) && CanRunOnArray(*unnest->input);
  }
  if (const auto* aggregate = relation.As<sql::Aggregate>()) {
    if (!aggregate->grouping_sets.empty() || !aggregate->groupings.empty() ||
        (!aggregate->keys.empty() && !aggregate->calls.empty()) ||
        !std::ranges::all_of(aggregate->calls, CanReduce)) {
      return false;
    }
  } else if (relation.As<sql::Project>() == nullptr && relation.As<sql::Filter>() == nullptr &&
             relation.As<sql::Sort>() == nullptr && relation.As<sql::Limit>() == nullptr) {
    return false;
  }
  bool can = true;
  sql::ForEachChild(
      relation, {[&](const ExprPtr& expr) { can = can && !NeedsSubquery(expr); },
                 [&](const RelationPtr& input) { can = can && CanRunOnArray(*input, in_union); }});
  return can;
}

// As ArrayRows holds them.
Value ArrayOfRows(const Batch& rows, std::span<const ColumnDef> columns) {
  std::vector<StructField> fields;
  for (const ColumnDef& column : columns) fields.push_back({"", column.type});
  const Type element = fields.size() == 1 ? fields[0].type : Type::Struct(fields);
  std::vector<Value> elements;
  for (size_t row = 0; row < rows.rows; ++row) {
    std::vector<Value> parts;
    for (const Column& column : rows.columns) parts.emplace_back(Cell(column, row));
    elements.push_back(parts.size() == 1 ? parts[0] : Value::Nested(element, parts));
  }
  return Value::Nested(Type::Array(element), elements);
}

Term LambdaParameter(Name name, const Type& type) {
  Term parameter(Format("p{}", name.number), type);
  parameter.in_lambda = true;
  return parameter;
}

}  // namespace

bool RunsOnArray(const sql::Subquery& subquery) { return CanRunOnArray(*subquery.query); }

Term Lowerer::LowerOnArray(const sql::Subquery& subquery, const Type& type) {
  using Kind = sql::Subquery::Kind;
  const Term operand = subquery.operand ? Expression(subquery.operand) : Term();
  const Scoped place(place_, place_.InLambda());
  const ArrayRows rows = RowsOf(subquery.query);
  if (subquery.kind == Kind::kExists) {
    return {Format("coalesce(len({}) > 0, false)", rows.array.sql), type};
  }
  const Term values = ValuesOf(rows, sql::MakeRef(subquery.query->columns[0]));
  if (subquery.kind == Kind::kIn) return InArray(slots_, operand, values);
  if (subquery.kind == Kind::kArray) {
    return {Format("coalesce({}, []::{})", values.sql, TypeSql(type)), type};
  }
  if (rows.single) return {Format("list_extract({}, 1)", values.sql), type};
  return slots_.Call(OnlyElement, values, type);
}

// The array is NULL or empty if there are no rows. It may hold more columns than the relation.
Lowerer::ArrayRows Lowerer::RowsOf(const RelationPtr& relation) {
  if (const auto* node = relation->As<sql::Unnest>()) {
    const bool with_offset =
        node->offset && std::ranges::count(relation->columns, node->offset->id, &ColumnDef::id) > 0;
    return node->input->As<sql::SingleRow>() != nullptr
               ? ElementsOf(Expression(node->array), *node, with_offset)
               : UnnestRows(RowsOf(node->input), *node, with_offset);
  }
  if (relation->As<sql::SingleRow>() != nullptr)
    return {ListOfOne({"true", TypeKind::kBool}), {}, true};
  if (const auto* node = relation->As<sql::Values>()) {
    return {slots_.Constant(ArrayOfRows(node->rows, relation->columns)), relation->columns};
  }
  if (const auto* node = relation->As<sql::SetOperation>())
    return ConcatenateRows(*relation, *node);
  if (const auto* node = relation->As<sql::Filter>()) {
    return FilterRows(RowsOf(node->input), node->condition);
  }
  if (const auto* node = relation->As<sql::Sort>())
    return SortRows(RowsOf(node->input), node->keys);
  if (const auto* node = relation->As<sql::Aggregate>()) {
    return AggregateRows(RowsOf(node->input), *node);
  }
  if (const auto* node = relation->As<sql::Project>()) {
    ArrayRows rows = RowsOf(node->input);
    if (node->computed.empty() || relation->columns.empty()) return rows;
    return ProjectRows(rows, node->computed, relation->columns);
  }
  const auto& limit = *relation->As<sql::Limit>();
  constexpr int64_t kLongest = std::numeric_limits<int32_t>::max();
  const int64_t skipped = std::min(limit.offset, kLongest);
  const int64_t last = skipped + std::min(limit.count.value_or(kLongest), kLongest);
  const ArrayRows rows = RowsOf(limit.input);
  return {{Format("list_slice({}, {}, {})", rows.array.sql, skipped + 1, last), rows.array.type},
          rows.columns};
}

Lowerer::ArrayRows Lowerer::ElementsOf(const Term& array, const sql::Unnest& unnest,
                                       bool with_offset) {
  if (!with_offset) return {array, {unnest.element}};
  const Term element = LambdaParameter(slots_.NewName(), unnest.element.type);
  const Term position = LambdaParameter(slots_.NewName(), TypeKind::kInt64);
  const Term pair = StructOf({{element, {Format("({} - 1)", position.sql), position.type}}});
  return {{Format("list_transform({}, lambda {}, {}: {})", array.sql, element.sql, position.sql,
                  pair.sql),
           Type::Array(pair.type)},
          {unnest.element, *unnest.offset}};
}

Term Lowerer::MapRows(const ArrayRows& rows, const std::function<Term()>& body,
                      std::string_view function) {
  const Scoped place(place_, place_.InLambda());
  const Term element = LambdaParameter(slots_.NewName(), rows.array.type.element());
  const Scoped depth(lambda_depth_, lambda_depth_ + 1);
  if (lambda_depth_ > kDeepestLambda) {
    Fail({Reason::kResourcesExceeded,
          "The query is too complex: array subqueries and calls of SQL functions are nested too "
          "deeply"});
  }
  Unpack(element, rows.columns);
  const Term result = body();
  if (result.sql == element.sql && function == "list_transform") {
    return rows.array.As(Type::Array(result.type));
  }
  return {Format("{}({}, lambda {}: {})", function, rows.array.sql, element.sql, result.sql),
          function == "list_filter" ? rows.array.type : Type::Array(result.type)};
}

void Lowerer::Unpack(const Term& element, std::span<const ColumnDef> columns) {
  for (size_t i = 0; i < columns.size(); ++i) {
    Define(columns[i], columns.size() == 1 ? element : FieldOf(element, i));
  }
}

Term Lowerer::Pack(std::span<const ColumnDef> columns) const {
  std::vector<Term> parts;
  for (const ColumnDef& column : columns) parts.push_back(ColumnOf(column.id));
  return parts.size() == 1 ? parts[0] : StructOf(parts);
}

Term Lowerer::ValuesOf(const ArrayRows& rows, const ExprPtr& value) {
  return MapRows(rows, [&] { return Expression(value); });
}

Lowerer::ArrayRows Lowerer::ConcatenateRows(const sql::Relation& relation,
                                            const sql::SetOperation& node) {
  std::vector<Term> parts;
  for (const RelationPtr& input : node.inputs) {
    parts.push_back(MapRows(RowsOf(input), [&] { return Pack(input->columns); }));
  }
  return {{Format("flatten(list_value({}))", ListSql(parts)), parts[0].type}, relation.columns};
}

Lowerer::ArrayRows Lowerer::UnnestRows(const ArrayRows& rows, const sql::Unnest& unnest,
                                       bool with_offset) {
  std::vector<ColumnDef> columns = rows.columns;
  const Term nested = MapRows(rows, [&] {
    const ArrayRows elements = ElementsOf(Expression(unnest.array), unnest, with_offset);
    columns.insert(columns.end(), elements.columns.begin(), elements.columns.end());
    return MapRows(elements, [&] { return Pack(columns); });
  });
  return {{Format("flatten({})", nested.sql), nested.type.element()}, std::move(columns)};
}

Lowerer::ArrayRows Lowerer::FilterRows(ArrayRows rows, const ExprPtr& condition) {
  rows.array = MapRows(rows, [&] { return Expression(condition); }, "list_filter");
  rows.single = false;
  return rows;
}

Lowerer::ArrayRows Lowerer::SortRows(ArrayRows rows, std::span<const sql::SortKey> keys) {
  auto order = std::make_shared<std::vector<ElementOrder>>();
  const Term keyed = MapRows(rows, [&] {
    std::vector<Term> fields;
    for (const sql::SortKey& key : keys) {
      fields.push_back(Expression(key.value));
      order->push_back({key.descending, key.nulls_first});
    }
    fields.push_back(Pack(rows.columns));
    return StructOf(fields);
  });
  rows.array = slots_.Call(SortElements, keyed, rows.array.type, {.bound = order});
  return rows;
}

Lowerer::ArrayRows Lowerer::ProjectRows(const ArrayRows& rows,
                                        std::span<const sql::Computed> computed,
                                        const std::vector<ColumnDef>& columns) {
  const auto project = [&] {
    for (const auto& [column, value] : computed) Define(column, Expression(value));
    return Pack(columns);
  };
  return {MapRows(rows, project), columns, rows.single};
}

Lowerer::ArrayRows Lowerer::AggregateRows(const ArrayRows& rows, const sql::Aggregate& aggregate) {
  std::vector<ColumnDef> columns;
  if (!aggregate.keys.empty()) {
    for (const sql::Computed& key : aggregate.keys) columns.push_back(key.column);
    const Term keys = ProjectRows(rows, aggregate.keys, columns).array;
    return {slots_.Call(DistinctElements, keys, keys.type), columns};
  }
  for (const sql::AggregateCall& call : aggregate.calls) columns.push_back(call.column);
  const auto reduce = [&](const ArrayRows& input) {
    for (const auto& call : aggregate.calls) Define(call.column, ReduceRows(input, call));
    return Pack(columns);
  };
  if (columns.size() <= 1 || rows.array.cheap()) return {ListOfOne(reduce(rows)), columns, true};
  const ColumnDef whole{-1 - columns[0].id, rows.array.type};
  const auto reduce_shared = [&] { return reduce({ColumnOf(whole.id), rows.columns}); };
  return {MapRows({ListOfOne(rows.array), {whole}}, reduce_shared), columns, true};
}

Term Lowerer::ReduceRows(ArrayRows rows, const sql::AggregateCall& call) {
  const std::string_view name = call.function->name();
  const Type& type = call.column.type;
  if (call.filter) rows = FilterRows(rows, call.filter);
  if (call.arguments.empty()) return {Format("coalesce(len({}), 0)", rows.array.sql), type};
  if (!call.order.empty()) rows = SortRows(rows, call.order);
  Term values = ValuesOf(rows, call.arguments[0]);
  if (FiltersNulls(call) || name == "COUNTIF") {
    const std::string element = LambdaParameter(slots_.NewName(), {}).sql;
    values = {Format("list_filter({0}, lambda {1}: {1}{2})", values.sql, element,
                     name == "COUNTIF" ? "" : " IS NOT NULL"),
              values.type};
  }
  if (IsCollector(call)) {
    // The list aggregate gives NULL, as the collectors do, where there are no elements.
    return FinishCollector(call, {Format("list_aggregate({}, 'list')", values.sql), values.type},
                           false);
  }
  if (call.distinct) values = slots_.Call(DistinctElements, values, values.type);
  if (const AggregateKernel* kernel = call.function->aggregate) {
    const std::shared_ptr<const void> unowned(std::shared_ptr<void>(), kernel);
    return slots_.Call(AggregateElements, values, type, {.safe = call.safe, .bound = unowned});
  }
  const auto apply = [&](const Term& list) {
    return Format("list_aggregate({}, '{}')", list.sql, call.function->native);
  };
  if (name == "ANY_VALUE") return KeepExactly(slots_, values, type, apply);
  const std::string sql = apply(values);
  if (name == "SUM") return NarrowSum(sql, call.safe);
  return {call.function->native == "count" ? Format("coalesce({}, 0)", sql) : sql, type};
}

}  // namespace tarn::engine
