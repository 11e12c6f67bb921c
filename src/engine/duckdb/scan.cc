#include "engine/duckdb/scan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "duckdb/execution/execution_context.hpp"
#include "duckdb/execution/partition_info.hpp"
#include "duckdb/function/table_function.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "engine/duckdb/scan_reader.h"
#include "engine/duckdb/session.h"
#include "engine/duckdb/vectors.h"

namespace tarn::engine {
namespace {

using duckdb::BaseStatistics;
using duckdb::ClientContext;
using duckdb::FunctionData;
using duckdb::LogicalType;
using duckdb::make_uniq;
using duckdb::unique_ptr;

// The statistics of all pieces together. `min` and `max` are NULL unless each piece has them.
std::optional<ColumnStatistics> TableStatistics(const plan::ScanTable& table, size_t field) {
  const bool keyed = HasKeys(table.schema[field].type.kind());
  ColumnStatistics total;
  bool bounded = keyed;
  for (const plan::Piece& piece : table.pieces) {
    std::optional<ColumnStatistics> own = PieceStatistics(table, piece, field);
    if (!own) return std::nullopt;
    total.null_count += own->null_count;
    if (!bounded || static_cast<size_t>(own->null_count) == piece.source->rows()) continue;
    bounded = !own->min.is_null() && !own->max.is_null();
    if (total.min.is_null() || Compare(own->min.cell(), total.min.cell()) < 0) total.min = own->min;
    if (total.max.is_null() || Compare(own->max.cell(), total.max.cell()) > 0) total.max = own->max;
  }
  if (!bounded) total.min = total.max = Value();
  return total;
}

unique_ptr<BaseStatistics> EngineStatistics(const plan::ScanTable& table, size_t field,
                                            size_t rows) {
  const Type& type = table.schema[field].type;
  if (!HasKeys(type.kind()) && !IsText(type.kind())) return nullptr;
  const std::optional<ColumnStatistics> known = TableStatistics(table, field);
  if (!known) return nullptr;
  BaseStatistics statistics = BaseStatistics::CreateUnknown(EngineType(type));
  if (known->null_count == 0) statistics.Set(duckdb::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  const bool is_float = type.Is(TypeKind::kFloat64);
  if (known->min.is_null() || (is_float && std::isnan(known->min.cell().As<double>()))) {
    return statistics.ToUnique();
  }
  duckdb::NumericStats::SetMin(statistics, EngineValue(known->min.cell()));
  duckdb::NumericStats::SetMax(statistics, EngineValue(known->max.cell()));
  if (!is_float && !type.Is(TypeKind::kNumeric)) {
    const Int128 range = KeyOf(known->max.cell()) - KeyOf(known->min.cell()) + 1;
    statistics.SetDistinctCount(static_cast<size_t>(std::min<Int128>(range, rows)));
  }
  return statistics.ToUnique();
}

struct BoundScan final : duckdb::TableFunctionData {
  explicit BoundScan(const ScanSlot& named) : slot(named) {
    for (const plan::Piece& piece : slot.table->pieces) {
      rows += piece.source->rows() - piece.deleted.size();
    }
  }
  unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundScan>(slot); }
  bool Equals(const FunctionData& other) const override {
    return &slot == &other.Cast<BoundScan>().slot;
  }

  const ScanSlot& slot;
  size_t rows = 0;
  std::optional<size_t> extreme_field;
  bool greatest_first = false;
  std::vector<std::pair<size_t, std::shared_ptr<const JoinKeys>>> join_keys;
  // The optimizer asks several times for each column.
  mutable std::map<size_t, unique_ptr<BaseStatistics>> statistics;
  mutable std::atomic<int64_t> rows_read = 0;
};

// The positions in the table's schema of the columns that DuckDB wants. There are none if it wants
// only a placeholder.
std::vector<size_t> WantedFields(const duckdb::TableFunctionInitInput& input) {
  const std::vector<size_t>& fields = input.bind_data->Cast<BoundScan>().slot.fields;
  std::vector<size_t> wanted;
  for (const size_t column : input.column_ids) {
    if (column < fields.size()) wanted.push_back(fields[column]);
  }
  if (!wanted.empty() && wanted.size() != input.column_ids.size()) {
    throw duckdb::InternalException("A scan has a placeholder among its columns");
  }
  return wanted;
}

struct SharedScan final : duckdb::GlobalTableFunctionState {
  SharedScan(const Session& session, const duckdb::TableFunctionInitInput& input)
      : scan(*input.bind_data->Cast<BoundScan>().slot.table, WantedFields(input), session.cache,
             session.threads) {}
  duckdb::idx_t MaxThreads() const override { return scan.useful_threads(); }

  TableScan scan;
};

struct LocalScan final : duckdb::LocalTableFunctionState, ScanReader {
  using ScanReader::ScanReader;
};

unique_ptr<FunctionData> Bind(ClientContext& context, duckdb::TableFunctionBindInput& input,
                              duckdb::vector<LogicalType>& types,
                              duckdb::vector<std::string>& names) {
  const ScanSlot& slot = Session::Of(context).query->scans.at(input.inputs[0].GetValue<uint64_t>());
  for (const size_t field : slot.fields)
    types.push_back(EngineType(slot.table->schema[field].type));
  if (types.empty()) types.emplace_back(LogicalType::BOOLEAN);
  for (size_t i = 0; i < types.size(); ++i) names.push_back(Format("c{}", i));
  return make_uniq<BoundScan>(slot);
}

unique_ptr<duckdb::GlobalTableFunctionState> StartScan(ClientContext& context,
                                                       duckdb::TableFunctionInitInput& input) {
  auto shared = make_uniq<SharedScan>(Session::Of(context), input);
  const auto& bound = input.bind_data->Cast<BoundScan>();
  if (bound.extreme_field)
    shared->scan.StartFromExtreme(*bound.extreme_field, bound.greatest_first);
  return shared;
}

unique_ptr<duckdb::LocalTableFunctionState> StartReader(duckdb::ExecutionContext& context,
                                                        duckdb::TableFunctionInitInput& input,
                                                        duckdb::GlobalTableFunctionState* shared) {
  std::vector<size_t> outputs(input.projection_ids.begin(), input.projection_ids.end());
  for (size_t i = 0; input.projection_ids.empty() && i < input.column_ids.size(); ++i) {
    outputs.push_back(i);
  }
  const auto& bound = input.bind_data->Cast<BoundScan>();
  auto reader = make_uniq<LocalScan>(context.client, shared->Cast<SharedScan>().scan,
                                     input.filters.get(), std::move(outputs), bound.slot.opaque);
  for (const auto& [position, keys] : bound.join_keys) {
    if (auto filter = keys->filter()) reader->AddKeyFilter(position, std::move(filter));
  }
  return reader;
}

void ReadChunk(ClientContext& /*context*/, duckdb::TableFunctionInput& input,
               duckdb::DataChunk& chunk) {
  auto& reader = input.local_state->Cast<LocalScan>();
  const size_t morsel = reader.morsel_number();
  reader.Next(chunk);
  if (chunk.size() < kZoneRows || reader.morsel_number() != morsel) {
    input.bind_data->Cast<BoundScan>().rows_read += static_cast<int64_t>(reader.TakeRowsRead());
  }
}

// This lets several threads read in parallel and still keep the table's order.
duckdb::OperatorPartitionData CurrentMorsel(ClientContext& /*context*/,
                                            duckdb::TableFunctionGetPartitionInput& input) {
  return duckdb::OperatorPartitionData(input.local_state->Cast<LocalScan>().morsel_number());
}

unique_ptr<BaseStatistics> Statistics(ClientContext& /*context*/, const FunctionData* bind_data,
                                      duckdb::column_t column) {
  const auto& scan = bind_data->Cast<BoundScan>();
  if (scan.slot.opaque || column >= scan.slot.fields.size()) return nullptr;
  const auto [entry, added] = scan.statistics.try_emplace(column);
  if (added)
    entry->second = EngineStatistics(*scan.slot.table, scan.slot.fields[column], scan.rows);
  return entry->second == nullptr ? nullptr : entry->second->ToUnique();
}

unique_ptr<duckdb::NodeStatistics> Cardinality(ClientContext& /*context*/,
                                               const FunctionData* bind_data) {
  const size_t rows = bind_data->Cast<BoundScan>().rows;
  return make_uniq<duckdb::NodeStatistics>(rows, rows);
}

// Answers a bare COUNT(*).
duckdb::vector<duckdb::PartitionStatistics> ExactCount(ClientContext& /*context*/,
                                                       duckdb::GetPartitionStatsInput& input) {
  const auto& scan = input.bind_data->Cast<BoundScan>();
  if (scan.slot.opaque) return {};
  duckdb::PartitionStatistics all;
  all.count = scan.rows;
  all.count_type = duckdb::CountType::COUNT_EXACT;
  return {all};
}

// With this, a scan that only counts rows reads no column.
duckdb::virtual_column_map_t Placeholder(ClientContext& /*context*/,
                                         duckdb::optional_ptr<FunctionData> /*bind_data*/) {
  return {{duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BOOLEAN)}};
}

// DuckDB offers only expressions of one column that cannot fail.
bool TakesExpression(ClientContext& /*context*/, const duckdb::LogicalGet& get,
                     duckdb::Expression& /*expression*/) {
  const ScanSlot& slot = get.bind_data->Cast<BoundScan>().slot;
  return !slot.opaque && !slot.fields.empty();
}

}  // namespace

void RegisterScan(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction scan(kScanFunction, {LogicalType::INTEGER}, ReadChunk, Bind, StartScan,
                             StartReader);
  scan.projection_pushdown = true;
  scan.filter_pushdown = true;
  scan.filter_prune = true;
  scan.pushdown_expression = TakesExpression;
  scan.statistics = Statistics;
  scan.cardinality = Cardinality;
  scan.get_partition_data = CurrentMorsel;
  scan.get_partition_stats = ExactCount;
  scan.get_virtual_columns = Placeholder;
  loader.RegisterFunction(scan);
}

void ScanFromExtreme(FunctionData& bind_data, size_t column, bool greatest) {
  auto& scan = bind_data.Cast<BoundScan>();
  scan.extreme_field = scan.slot.fields.at(column);
  scan.greatest_first = greatest;
}

void FilterScan(FunctionData& bind_data, size_t position, std::shared_ptr<const JoinKeys> keys) {
  bind_data.Cast<BoundScan>().join_keys.emplace_back(position, std::move(keys));
}

size_t ScanRows(const FunctionData& bind_data) { return bind_data.Cast<BoundScan>().rows; }

std::optional<ColumnStatistics> ExactStatistics(const FunctionData& bind_data, size_t column) {
  const ScanSlot& slot = bind_data.Cast<BoundScan>().slot;
  const plan::ScanTable& table = *slot.table;
  const auto is_whole = [](const plan::Piece& piece) { return piece.deleted.empty(); };
  if (slot.opaque || column >= slot.fields.size() || slot.fields[column] == table.row_id ||
      !std::ranges::all_of(table.pieces, is_whole)) {
    return std::nullopt;
  }
  const TypeKind kind = table.schema[slot.fields[column]].type.kind();
  return HasKeys(kind) || IsText(kind) ? TableStatistics(table, slot.fields[column]) : std::nullopt;
}

ScanReport ReportScan(const FunctionData* bind_data) {
  const auto* scan = dynamic_cast<const BoundScan*>(bind_data);
  return scan == nullptr ? ScanReport{} : ScanReport{scan->slot.table->name, scan->rows_read};
}

}  // namespace tarn::engine
