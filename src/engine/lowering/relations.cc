// Scans and filters.
#include "engine/lowering/lowerer.h"

namespace tarn::engine {

using sql::ColumnDef;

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

}  // namespace tarn::engine
