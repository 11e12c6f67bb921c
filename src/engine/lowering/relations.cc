// Scans, projections, filters, sorts and limits.
#include <algorithm>
#include <cmath>

#include "engine/lowering/lowerer.h"

namespace tarn::engine {
namespace {

using sql::ColumnDef;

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
  Restrict(rows, node.condition);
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

}  // namespace tarn::engine
