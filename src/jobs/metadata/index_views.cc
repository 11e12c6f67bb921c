// The views of search and vector indexes.
#include <algorithm>

#include "jobs/ddl/indexes.h"
#include "jobs/metadata/views.h"

namespace tarn::jobs::metadata {
namespace {

using ast::IndexKind;
using IndexRows = Status (*)(IndexKind, const catalog::Table&, const catalog::Resource&,
                             const AddRow&);

template <IndexKind kKind, IndexRows kRows>
Status ForIndexes(const Scope& scope, const AddRow& add) {
  return VisitTables(scope, [&](const catalog::Table& table) {
    const catalog::ResourcePtr index = FindIndex(scope.context.services, table.name, kKind);
    if (!index) return Ok();
    return kRows(kKind, table, *index, [&](const JsonObject& row) {
      add(With(row, {{"index_catalog", table.name.project},
                     {"index_schema", table.name.dataset},
                     {"table_name", table.name.table},
                     {"index_name", StringAt(index->document, "name")}}));
    });
  });
}

// As BigQuery shows the index of a table that is too small for one to be built.
Status Indexes(IndexKind /*kind*/, const catalog::Table& table, const catalog::Resource& index,
               const AddRow& add) {
  add(With(index.document, {{"index_status", "TEMPORARILY DISABLED"},
                            {"creation_time", index.created / kMillisecond},
                            {"last_modification_time", index.updated / kMillisecond},
                            {"disable_reason", "Tarn does not build indexes"},
                            {"coverage_percentage", 0},
                            {"unindexed_row_count", table.RowCount()},
                            {"total_logical_bytes", 0},
                            {"total_storage_bytes", 0}}));
  return Ok();
}

void AddPaths(const Field& field, std::span<const TypeKind> kinds, const std::string& path,
              const AddRow& add) {
  for (const Field& part : field.fields) AddPaths(part, kinds, path + '.' + part.name, add);
  if (field.fields.empty() &&
      std::ranges::any_of(kinds, [&](TypeKind kind) { return field.type.Contains(kind); })) {
    add({{"index_column_name", Split(path, '.')[0]}, {"index_field_path", path}});
  }
}

Status Columns(IndexKind kind, const catalog::Table& table, const catalog::Resource& index,
               const AddRow& add) {
  TARN_TRY(std::vector<TypeKind> kinds, IndexedKinds(index.document));
  if (kind == IndexKind::kVector) kinds = {TypeKind::kFloat64};
  TARN_TRY(const std::vector<std::string> names, GetStrings(index.document, "columns"));
  for (const std::string& name : names) {
    if (const auto field = FindField(table.schema(), name))
      AddPaths(table.schema()[*field], kinds, name, add);
  }
  return Ok();
}

Status Options(IndexKind kind, const catalog::Table& /*table*/, const catalog::Resource& index,
               const AddRow& add) {
  AddOptions(add, kind == IndexKind::kSearch ? OptionsOf::kSearchIndex : OptionsOf::kVectorIndex,
             index.document);
  return Ok();
}

#define TARN_INDEX \
  "index_catalog STRING, index_schema STRING, table_name STRING, index_name STRING, "
#define TARN_INDEX_STATE                                                                     \
  TARN_INDEX                                                                                 \
  "index_status STRING, creation_time TIMESTAMP, last_modification_time TIMESTAMP, "         \
  "last_refresh_time TIMESTAMP, disable_time TIMESTAMP, disable_reason STRING, ddl STRING, " \
  "coverage_percentage INT64, unindexed_row_count INT64, total_logical_bytes INT64, "        \
  "total_storage_bytes INT64, "

constexpr std::string_view kColumns =
    TARN_INDEX "index_column_name STRING, index_field_path STRING";
constexpr std::string_view kOptions =
    TARN_INDEX "option_name STRING, option_type STRING, option_value STRING";

using enum IndexKind;
constexpr View kViews[] = {
    {"SEARCH_INDEXES", View::kDataset, TARN_INDEX_STATE "analyzer STRING",
     ForIndexes<kSearch, Indexes>},
    {"SEARCH_INDEX_COLUMNS", View::kDataset, kColumns, ForIndexes<kSearch, Columns>},
    {"SEARCH_INDEX_OPTIONS", View::kDataset, kOptions, ForIndexes<kSearch, Options>},
    {"VECTOR_INDEXES", View::kDataset, TARN_INDEX_STATE "last_model_build_time TIMESTAMP",
     ForIndexes<kVector, Indexes>},
    {"VECTOR_INDEX_COLUMNS", View::kDataset, kColumns, ForIndexes<kVector, Columns>},
    {"VECTOR_INDEX_OPTIONS", View::kDataset, kOptions, ForIndexes<kVector, Options>},
};

}  // namespace

std::span<const View> IndexViews() { return kViews; }

}  // namespace tarn::jobs::metadata
