#include "sql/analyzer/query.h"

#include "sql/analyzer/aggregates.h"
#include "sql/analyzer/build.h"
#include "sql/analyzer/ctes.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/from.h"
#include "sql/analyzer/pipes.h"
#include "sql/analyzer/select.h"
#include "sql/analyzer/select_list.h"
#include "sql/analyzer/set_operations.h"

namespace tarn::sql {
namespace {

Output OutputOfColumns(Analysis& analysis, RelationPtr relation,
                       std::span<const NamedColumn> columns) {
  Output output;
  std::vector<Computed> computed;
  for (const NamedColumn& column : columns) {
    if (column.pseudo) continue;
    output.names.push_back(column.name);
    computed.push_back(analysis.NewComputed(column.value));
  }
  output.relation = Compute(std::move(relation), std::move(computed));
  return output;
}

// All but the query's WITH clause and its pipes.
Result<Output> ResolveBody(const Scope& scope, const ast::Query& query) {
  Output output;
  const auto* select = std::get_if<ast::Select>(&query.body);
  if (select != nullptr) {
    TARN_TRY(output, ResolveSelect(scope, *select, query.order_by));
  } else if (const auto* operation = std::get_if<ast::SetOperation>(&query.body)) {
    TARN_TRY(std::vector<Output> inputs, ResolveInputs(scope, operation->inputs));
    TARN_TRY(output, Combine(scope, *operation, inputs));
  } else if (const auto* from = std::get_if<ast::FromQuery>(&query.body)) {
    TARN_TRY(const Rows rows, ResolveFrom(scope, *from->from));
    output = OutputOf(scope.analysis(), rows);
  } else {
    TARN_TRY(output, ResolveQuery(scope, *std::get<ast::QueryPtr>(query.body)));
  }
  if (select == nullptr && !query.order_by.empty()) {
    TARN_TRY(output.relation, ResolveOrderBy(scope, RowsOf(output), query.order_by));
  }
  TARN_TRY(output.relation, ResolveLimit(scope, output.relation, query.limit));
  return output;
}

// What the query's first pipe operator takes. A bare FROM clause keeps its table aliases.
Result<Rows> ResolvePipeInput(const Scope& scope, const ast::Query& query) {
  const auto* from = std::get_if<ast::FromQuery>(&query.body);
  if (from != nullptr && query.order_by.empty() && !query.limit.count) {
    return ResolveFrom(scope, *from->from);
  }
  TARN_TRY(const Output output, ResolveBody(scope, query));
  return RowsOf(output);
}

}  // namespace

Result<Output> ResolveQuery(const Scope& scope, const ast::Query& query) {
  Analysis& analysis = scope.analysis();
  const Analysis::Level level(analysis);
  TARN_CHECK(analysis.CheckLimits());
  const int levels_before = analysis.levels();
  WithClause with(scope.source);
  Scope inner{.source = scope.source, .outer = &scope};
  TARN_TRY(inner.ctes, with.Define(query.with, scope));
  const bool parentheses =
      query.with.ctes.empty() && std::holds_alternative<ast::QueryPtr>(query.body);
  if (parentheses) inner.root = scope.root;
  Output output;
  if (query.pipes.empty()) {
    TARN_TRY(output, ResolveBody(inner, query));
  } else {
    TARN_TRY(Rows input, ResolvePipeInput(inner, query));
    TARN_TRY(output, ResolvePipes(inner, std::move(input), query.pipes, with));
  }
  output.relation = with.Around(output.relation);
  TARN_CHECK(analysis.CheckHeight(output.relation, levels_before));
  return output;
}

Rows RowsOf(const Output& output, std::string_view alias) {
  const std::vector<ColumnDef>& columns = output.relation->columns;
  if (output.value_table) return {output.relation, Names::OfValueTable(MakeRef(columns[0]), alias)};
  Rows rows{output.relation};
  rows.names.columns.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    rows.names.columns.push_back({output.names[i], MakeRef(columns[i])});
  }
  rows.names.SetAlias(alias);
  return rows;
}

Output OutputOf(Analysis& analysis, const Rows& rows) {
  const ExprPtr& row = rows.names.row;
  if (!row) return OutputOfColumns(analysis, rows.relation, rows.names.columns);
  return {Compute(rows.relation, {analysis.NewComputed(row)}),
          {row->type.Is(TypeKind::kStruct) ? "" : rows.names.columns[0].name},
          true};
}

Output Flatten(Analysis& analysis, Output output) {
  if (!output.value_table || !output.relation->columns[0].type.Is(TypeKind::kStruct)) return output;
  return OutputOfColumns(analysis, output.relation, RowsOf(output).names.columns);
}

Result<RelationPtr> ResolveOrderBy(const Scope& scope, const Rows& rows,
                                   std::span<const ast::OrderItem> items) {
  Calls calls;
  Scope inner = scope.Inner(rows.names, "ORDER BY clause");
  inner.calls = &calls;
  inner.allows_windows = true;
  std::vector<ExprPtr> positions;
  for (const NamedColumn& column : rows.names.columns) {
    if (!column.pseudo) positions.push_back(column.value);
  }
  std::vector<SortKey> keys;
  for (const ast::OrderItem& item : items) {
    TARN_TRY(const auto ordinal, Ordinal(*item.expr, positions.size(), "ORDER BY"));
    TARN_TRY(const Operand value,
             ordinal ? Operand{positions[*ordinal], item.expr->at} : Resolve(inner, *item.expr));
    TARN_TRY(keys.emplace_back(), MakeSortKey(inner, value, item));
  }
  return MakeRelation(
      rows.relation->columns,
      Sort{Relate(Window{rows.relation, std::move(calls.windows)}), std::move(keys)});
}

Result<RelationPtr> ResolveLimit(const Scope& scope, RelationPtr input, const ast::Limit& limit) {
  if (!limit.count) return input;
  Limit node{input};
  TARN_TRY(node.count, ResolveCount(scope, *limit.count, "LIMIT"));
  if (limit.offset) {
    TARN_TRY(node.offset, ResolveCount(scope, *limit.offset, "OFFSET"));
  }
  return MakeRelation(input->columns, std::move(node));
}

}  // namespace tarn::sql
