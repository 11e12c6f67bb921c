// Scans, projections, filters, joins, UNNEST, sorts and limits.
#include <algorithm>
#include <cmath>

#include "engine/lowering/lowerer.h"
#include "sql/tree_walk.h"
#include "values/column_builder.h"

namespace tarn::engine {
namespace {

using sql::ColumnDef;
using JoinKind = sql::Join::Kind;

// Joined to other rows, a longer constant array is read as a table.
constexpr size_t kLongestUnnestedConstant = 64;

// Bounds matter only where they can spare a guard.
bool WantsBound(const Type& type) {
  return type.Is(TypeKind::kFloat64) || type.Is(TypeKind::kNumeric);
}

double BoundOfField(const plan::ScanTable& table, size_t field) {
  double bound = 0;
  for (const plan::Piece& piece : table.pieces) {
    const bool in_source =
        std::ranges::count(piece.constants, field, &std::pair<size_t, Value>::first) == 0;
    const auto statistics =
        in_source ? piece.source->Statistics(table.schema[field]) : std::nullopt;
    if (!statistics) return INFINITY;
    bound = std::max(bound, BoundOf(*statistics));
  }
  return bound;
}

std::string_view JoinSql(JoinKind kind) {
  constexpr std::string_view kOperators[] = {"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"};
  return kOperators[static_cast<size_t>(kind)];
}

bool Reads(const sql::ExprPtr& expr, int id) {
  bool found = false;
  sql::Walk(expr, {[&](const sql::ExprPtr& part) {
              const auto* ref = part->As<sql::ColumnRef>();
              found |= ref != nullptr && ref->id == id;
            }});
  return found;
}

std::vector<ColumnDef> ColumnsDefinedBy(const sql::Unnest& node) {
  std::vector<ColumnDef> columns = {node.element};
  if (node.offset) columns.push_back(*node.offset);
  return columns;
}

}  // namespace

Select Lowerer::Relation(const sql::RelationPtr& relation) {
  Select rows =
      std::visit([&](const auto& node) { return Lower(*relation, node); }, relation->node);
  rows.Keep(NamesOf(relation->columns));
  return rows;
}

Select Lowerer::Guarded(Select rows) const {
  if (!source_guard_.empty()) rows.Where(source_guard_);
  return rows;
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::SingleRow& /*node*/) {
  return Guarded({});
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::Values& node) {
  return MemoryScan(relation.columns, node.rows);
}

Select Lowerer::MemoryScan(std::span<const ColumnDef> columns, Batch batch) {
  const std::vector<Name> names = Declare(columns);
  auto table = std::make_shared<plan::ScanTable>();
  std::vector<size_t> fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type& type = columns[i].type;
    fields.push_back(i);
    table->schema.push_back(MakeField(names[i].sql(), type));
    batch.columns[i] = batch.columns[i].WithType(type);
    if (WantsBound(type))
      columns_[columns[i].id].bound = BoundOf(ComputeStatistics(batch.columns[i]));
  }
  table->visible_columns = columns.size();
  if (batch.rows > 0) table->pieces.push_back({MakeMemorySource(table->schema, std::move(batch))});
  const size_t slot = slots_.AddScan({std::move(table), std::move(fields)});
  return Guarded(Select::From(Format("tarn_scan({})", slot), slots_.NewName(), names));
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::TableScan& node) {
  const auto table = std::static_pointer_cast<const plan::ScanTable>(node.table);
  const std::vector<Name> names = Declare(relation.columns);
  for (size_t i = 0; i < names.size() && !under_barrier_; ++i) {
    Term& column = columns_[relation.columns[i].id];
    if (WantsBound(column.type))
      column = std::move(column).Bounded(BoundOfField(*table, node.fields[i]));
  }
  const size_t slot = slots_.AddScan({table, node.fields, under_barrier_});
  return Guarded(Select::From(Format("tarn_scan({})", slot), slots_.NewName(), names));
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Project& node) {
  Select rows = Relation(node.input);
  for (const auto& [column, value] : node.computed) {
    Define(column, Materialize(rows, Evaluate(rows, value)));
  }
  return rows;
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Filter& node) {
  const Scoped barrier(under_barrier_, under_barrier_ || node.barrier);
  Select rows = Relation(node.input);
  const Term condition = Evaluate(rows, node.condition, Use::kTruth);
  if (!condition.IsTrue()) rows.Where(condition.sql);
  if (node.barrier) {
    rows.Limit(std::nullopt, 0);  // the engine moves nothing past an OFFSET
    rows.Nest();
  }
  return rows;
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Sort& node) {
  Select rows = Relation(node.input);
  std::vector<OrderTerm> order = OrderOf(rows, node.keys);
  if (!order.empty()) rows.OrderBy(std::move(order));
  return rows;
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Limit& node) {
  Select rows = Relation(node.input);
  rows.Limit(node.count, node.offset);
  return rows;
}

// ---- Joins ----

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Join& node) {
  Select left = Relation(node.left);
  if (node.lateral) {
    return JoinLaterally(std::move(left), node.kind == JoinKind::kLeft, node.right, node.condition);
  }
  return JoinRows(std::move(left), node.kind, Relation(node.right), node.condition);
}

Select Lowerer::JoinRows(Select left, JoinKind kind, Select right, const sql::ExprPtr& condition) {
  if (condition && kind == JoinKind::kInner && NeedsSubquery(condition)) {
    Select rows = JoinRows(std::move(left), kind, std::move(right), nullptr);
    rows.Where(Evaluate(rows, condition, Use::kTruth).sql);
    return rows;
  }
  const Scoped place(place_, {});
  const std::string on = condition ? Expression(condition, Use::kTruth).sql : "";
  return Select::Join(std::move(left), JoinSql(kind), std::move(right), false, on);
}

// The engine's lateral joins take no general condition, so it filters the right side instead.
Select Lowerer::JoinLaterally(Select left, bool outer, const sql::RelationPtr& right,
                              const sql::ExprPtr& condition) {
  Select matches = Relation(right);
  if (condition) matches.Where(Evaluate(matches, condition, Use::kTruth).sql);
  return Select::Join(std::move(left), outer ? "LEFT JOIN" : "JOIN", std::move(matches), true, "");
}

// ---- UNNEST ----

Select Lowerer::Lower(const sql::Relation& relation, const sql::Unnest& node) {
  Select rows = Relation(node.input);
  if (node.outer && node.condition && NeedsSubquery(node.condition)) {
    const sql::Unnest elements{sql::MakeRelation({}, sql::SingleRow{}), node.array, node.element,
                               node.offset};
    return JoinLaterally(std::move(rows), true, sql::MakeRelation(ColumnsDefinedBy(node), elements),
                         node.condition);
  }
  Term array = Evaluate(rows, node.array);
  if (array.constant && !array.constant->is_null()) {
    if (node.input->As<sql::SingleRow>() != nullptr && !node.outer && !node.condition) {
      return UnnestConstant(*array.constant, node);
    }
    if (array.constant->cell().length() > kLongestUnnestedConstant) {
      return JoinRows(std::move(rows), node.outer ? JoinKind::kLeft : JoinKind::kInner,
                      UnnestConstant(*array.constant, node), node.condition);
    }
  }
  const bool with_offset =
      node.offset && (std::ranges::count(relation.columns, node.offset->id, &ColumnDef::id) > 0 ||
                      (node.condition && Reads(node.condition, node.offset->id)));
  if (node.outer) {
    UnnestPadded(rows, array, node, with_offset);
    return rows;
  }
  if (with_offset && !array.cheap()) array = NewColumn(rows, array);
  std::vector<Select::Item> items = {
      Output(node.element, {Format("unnest({})", array.sql), node.element.type})};
  if (with_offset) {
    items.push_back(Output(*node.offset, {Format("unnest(range(len({})))", array.sql), {}}));
  }
  rows.ComputeAcrossRows(std::move(items));
  rows.Nest();
  if (node.condition) rows.Where(Evaluate(rows, node.condition, Use::kTruth).sql);
  return rows;
}

Select Lowerer::UnnestConstant(const Value& array, const sql::Unnest& node) {
  const auto [first, length] = array.cell().As<ArrayEntry>();
  Batch batch{length, {array.column().children[0].Slice(first, length)}};
  if (node.offset) {
    ColumnBuilder offsets(TypeKind::kInt64, length);
    for (size_t i = 0; i < length; ++i) offsets.Append(static_cast<int64_t>(i));
    batch.columns.push_back(offsets.Finish());
  }
  return MemoryScan(ColumnsDefinedBy(node), std::move(batch));
}

// A row with no matching elements gets a single NULL one.
void Lowerer::UnnestPadded(Select& rows, const Term& array, const sql::Unnest& node,
                           bool with_offset) {
  ArrayRows matches = ElementsOf(array, node, with_offset);
  if (node.condition) matches = FilterRows(matches, node.condition);
  const Term list = Materialize(rows, matches.array);
  const Term element = Term::Of(slots_.NewName(), list.type.element());
  rows.ComputeAcrossRows(
      {{*element.column, Format("unnest(CASE WHEN len({0}) > 0 THEN {0} ELSE [NULL]::{1} END)",
                                list.sql, TypeSql(list.type))}});
  rows.Nest();
  Unpack(element, matches.columns);
  for (const ColumnDef& column : matches.columns)
    Define(column, Materialize(rows, ColumnOf(column.id)));
}

}  // namespace tarn::engine
