#include "catalog/table.h"

#include <array>
#include <set>

#include "values/schema_json.h"

namespace tarn::catalog {

int64_t LiveBytes(const ColumnSource& source, const storage::RowSet& deleted, const Field& field) {
  const std::optional<ColumnStatistics> known = source.Statistics(field);
  if (!known || deleted.empty()) return known ? known->logical_bytes : 0;
  // Exact for a column of one width with no NULLs; otherwise in proportion, until compaction.
  return static_cast<int64_t>(Int128{known->logical_bytes} * (source.rows() - deleted.size()) /
                              source.rows());
}

int64_t LiveBytes(const storage::LiveSegment& live, const Field& field) {
  return LiveBytes(*live.segment, live.deleted, field);
}

size_t CountPartitions(std::span<const storage::LiveSegment> segments) {
  std::set<std::string_view> partitions;
  for (const storage::LiveSegment& live : segments) partitions.insert(live.segment->partition());
  return partitions.size();
}

int64_t Table::RowCount() const {
  int64_t rows = 0;
  for (const storage::LiveSegment& live : version->segments) rows += live.live_rows();
  return rows;
}

int64_t Table::LogicalBytes() const { return catalog::LogicalBytes(version->segments, schema()); }

int64_t LogicalBytes(std::span<const storage::LiveSegment> segments, const Schema& schema) {
  int64_t bytes = 0;
  for (const storage::LiveSegment& live : segments) {
    for (const Field& field : schema) bytes += LiveBytes(live, field);
  }
  return bytes;
}

std::string ProgressResource(const TableName& view) {
  return Format("{}{}", kProgressPrefix, view.Resource());
}

TableName MaterializedViewOf(const Resource& progress) {
  return TableName::FromResource(std::string_view(progress.name).substr(kProgressPrefix.size()));
}

std::string_view KindName(TableKind kind) {
  constexpr std::array kNames = {"TABLE", "VIEW", "MATERIALIZED_VIEW", "EXTERNAL", "SNAPSHOT"};
  return kNames[static_cast<size_t>(kind)];
}

JsonObject ToJson(const TableName& name) {
  return {{"projectId", name.project}, {"datasetId", name.dataset}, {"tableId", name.table}};
}

JsonObject ToJson(const Table& table) {
  JsonObject json = table.definition->document;
  json["kind"] = "bigquery#table";
  json["etag"] = table.resource->etag;
  json["id"] = table.name.ToString();
  json["tableReference"] = ToJson(table.name);
  json["type"] = KindName(table.definition->kind);
  json["location"] = table.location;
  if (!table.schema().empty()) json["schema"] = SchemaToJson(table.schema());
  json["creationTime"] = JsonInteger(table.resource->created / kMillisecond);
  json["lastModifiedTime"] =
      JsonInteger(std::max(table.resource->updated, table.version->time) / kMillisecond);
  json["numRows"] = JsonInteger(table.RowCount());
  const Json bytes = JsonInteger(table.LogicalBytes());
  for (const char* key : {"numBytes", "numTotalLogicalBytes", "numActiveLogicalBytes"})
    json[key] = bytes;
  for (const char* key : {"numLongTermBytes", "numLongTermLogicalBytes"}) json[key] = "0";
  if (table.definition->layout.partitioning.kind != storage::Partitioning::Kind::kNone) {
    json["numPartitions"] = std::to_string(CountPartitions(table.version->segments));
  }
  if (table.refreshed) {
    MutableObject(json, "materializedView")["lastRefreshTime"] =
        JsonInteger(*table.refreshed / kMillisecond);
  }
  return json;
}

Result<TableName> TableNameFromJson(const JsonObject& reference, std::string_view default_project) {
  TableName name;
  TARN_TRY(name.project, GetString(reference, "projectId", default_project));
  TARN_TRY(name.dataset, GetString(reference, "datasetId"));
  TARN_TRY(name.table, GetString(reference, "tableId"));
  if (name.dataset.empty() || name.table.empty()) {
    return Error{Reason::kRequired,
                 "Required parameter is missing: a table reference needs datasetId and tableId"};
  }
  return name;
}

}  // namespace tarn::catalog
