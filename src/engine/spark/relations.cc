// Inputs, filters, joins, UNNEST, set operations and WITH.
#include <algorithm>

#include "engine/spark/lowerer.h"
#include "sql/tree_walk.h"

namespace tarn::engine::spark {
namespace {

using sql::ColumnDef;
using JoinKind = sql::Join::Kind;

// More constant rows than these go in a file.
constexpr size_t kMostInlineRows = 1000;

std::string ValuesSql(const Batch& batch) {
  if (batch.columns.empty()) return Format("range({})", batch.rows);
  std::vector<std::string> rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    std::vector<std::string> cells;
    for (const Column& column : batch.columns) cells.push_back(LiteralSql({column, row}));
    rows.push_back(NestedSql(Type::Struct({}), cells));
  }
  return Format("(SELECT inline(array({})))", Join(rows, ", "));
}

}  // namespace

Select Lowerer::From(std::string_view source, std::span<const ColumnDef> columns) {
  const Name alias = NewName();
  return Select::From(source, alias, Declare(columns));
}

Select Lowerer::ReadInput(const sql::Relation& relation) {
  inputs_.push_back(
      {Format("{}_{}", prefix_, inputs_.size()), std::make_shared<const sql::Relation>(relation)});
  return From(inputs_.back().view, relation.columns);
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::SingleRow& /*node*/) {
  return {};
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::Values& node) {
  if (node.rows.rows == 0 || node.rows.rows > kMostInlineRows) return ReadInput(relation);
  Select rows = From(ValuesSql(node.rows), relation.columns);
  for (size_t i = 0; i < relation.columns.size(); ++i) {
    if (!WantsBound(relation.columns[i].type)) continue;
    columns_[relation.columns[i].id].bound = BoundOf(ComputeStatistics(node.rows.columns[i]));
  }
  return rows;
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::TableScan& node) {
  const auto& table = static_cast<const plan::ScanTable&>(*node.table);
  Select rows = ReadInput(relation);
  for (size_t i = 0; i < node.fields.size(); ++i) {
    Term& column = columns_[relation.columns[i].id];
    if (node.fields[i] == table.row_id) Refuse("UPDATE, DELETE or MERGE");
    if (WantsBound(column.type)) {
      column = std::move(column).Bounded(BoundOfField(table, node.fields[i]));
    }
  }
  return rows;
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::Filter& node) {
  if (node.barrier) return ReadInput(relation);
  Select rows = Relation(node.input);
  Restrict(rows, node.condition);
  return rows;
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Join& node) {
  Select left = Relation(node.left);
  Select right = node.lateral ? Enclosed(node.right) : Relation(node.right);
  const size_t before = subqueries_;
  const std::string on = node.condition ? Expression(node.condition, Use::kTruth).sql : "";
  const bool on_subquery = subqueries_ > before;
  if (on_subquery && node.kind != JoinKind::kInner) Refuse("a subquery in an outer join's ON");
  Select rows = Select::Join(std::move(left), JoinSql(node.kind), std::move(right), node.lateral,
                             on_subquery ? "" : on);
  if (on_subquery) rows.Where(on);
  return rows;
}

void Lowerer::Unpack(const Term& element, const sql::Unnest& node, bool with_offset) {
  Define(node.element, with_offset ? Member(element, 0) : element);
  if (with_offset && node.offset) Define(*node.offset, Member(element, 1));
}

// The elements, paired with their offsets if need be, but for those that an outer join rejects.
Term Lowerer::MatchingElements(Term array, const sql::Unnest& node, bool with_offset) {
  if (with_offset) {
    const Term pair = Record({{Term("e", node.element.type), Term("bigint(i)", {})}});
    array = {Format("transform({}, (e, i) -> {})", array.sql, pair.sql), Type::Array(pair.type)};
  }
  if (!node.outer || !node.condition) return array;
  const Term element("candidate", array.type.element());
  Unpack(element, node, with_offset);
  const size_t before = subqueries_;
  const Term test = Expression(node.condition, Use::kTruth);
  if (subqueries_ > before) Refuse("a subquery in an outer join's ON");
  return {Format("filter({}, {} -> {})", array.sql, element.sql, test.sql), array.type};
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Unnest& node) {
  Select rows = Relation(node.input);
  const bool ordered = in_array_order_ && node.input->As<sql::SingleRow>() != nullptr;
  const bool with_offset = node.offset || ordered;
  const Term array =
      Materialize(rows, MatchingElements(Evaluate(rows, node.array), node, with_offset));
  const Term element = Term::Of(NewName(), array.type.element());
  rows.ComputeAcrossRows(
      {{*element.column, Format("explode{}({})", node.outer ? "_outer" : "", array.sql)}});
  rows.Nest();
  Unpack(element, node, with_offset);
  Define(node.element, Materialize(rows, ColumnOf(node.element.id)));
  if (node.offset) Define(*node.offset, Materialize(rows, ColumnOf(node.offset->id)));
  if (ordered) rows.OrderBy({OrderTermOf(rows, Member(element, 1), {})});
  if (!node.outer) Restrict(rows, node.condition);
  return rows;
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::SetOperation& node) {
  if (node.kind == sql::SetOperation::Kind::kUnion && !node.distinct) {
    if (auto batch = FoldUnion(relation.columns, node.inputs)) {
      const sql::RelationPtr values = sql::MakeRelation(relation.columns, sql::Values{*batch});
      return Relation(values);
    }
  }
  std::vector<std::string> queries;
  for (const sql::RelationPtr& input : node.inputs) queries.push_back("(" + Render(input) + ")");
  return From(CombineSql(node, queries), relation.columns);
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::With& node) {
  std::vector<std::string> definitions;
  for (const sql::Cte& cte : node.ctes) {
    definitions.push_back(Format("w{} AS ({})", cte.id, Render(cte.query)));
    for (const ColumnDef& column : cte.query->columns) {
      cte_bounds_[cte.id].push_back(ColumnOf(column.id).bound);
    }
  }
  Select rows = Relation(node.body);
  for (auto it = definitions.rbegin(); it != definitions.rend(); ++it) {
    rows.PrependCte(std::move(*it), false);
  }
  return rows;
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::CteRef& node) {
  Select rows = From(Format("w{}", node.id), relation.columns);
  for (size_t i = 0; i < relation.columns.size(); ++i) {
    columns_[relation.columns[i].id].bound = cte_bounds_.at(node.id)[i];
  }
  return rows;
}

}  // namespace tarn::engine::spark
