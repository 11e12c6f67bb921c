// A table or view: its document, and the typed view of the settings that Tarn acts on.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "catalog/names.h"
#include "catalog/resource_store.h"
#include "storage/table_store.h"

namespace tarn::catalog {

enum class TableKind { kTable, kView, kMaterializedView, kExternal, kSnapshot };

// What a table is to be: a Table resource of the REST API, with the schema kept apart.
struct TableDraft {
  JsonObject document;
  Schema schema;  // a field keeps its id to keep its data; a new one has id 0
};

// Splits a Table resource into a draft, dropping the members that only the server sets.
Result<TableDraft> DraftFromJson(JsonObject table);

// Checks names, duplicates, depth and the number of columns.
Status ValidateSchema(const Schema& schema);
// Checks only what a query's result must keep to as well: each name's characters and length.
Status ValidateResultNames(const Schema& schema);

struct TableDefinition {
  TableKind kind = TableKind::kTable;
  JsonObject document;
  storage::Layout layout;
  int32_t next_field_id = 1;
  bool require_partition_filter = false;
  std::optional<Micros> partition_lifetime;
  std::optional<Micros> expires;

  const Schema& schema() const { return layout.schema; }
  // Of a view or a materialized view.
  std::string_view query() const;
  // True once a time partition's end is further past than `partition_lifetime`.
  bool PartitionExpired(std::string_view partition, Micros now) const;
  TableDraft Draft() const { return {document, layout.schema}; }
};

// Checks a draft and gives its new fields ids. `previous` is the definition that it alters, if
// any; a change that BigQuery refuses (partitioning, kind) is then `invalid`.
Result<TableDefinition> Define(TableDraft draft, const TableDefinition* previous);

// True if both are partitioned in the same way, by a column of the same name.
bool SamePartitioning(const storage::Layout& a, const storage::Layout& b);

// True if segments written for one are right for the other.
bool SameRows(const TableDefinition& a, const TableDefinition& b);

// As storage::Version holds it.
std::string EncodeDefinition(const TableDefinition& definition);
Result<TableDefinition> DecodeDefinition(std::string_view text);

// One table at one instant. Its rows stay readable while this is held.
struct Table {
  TableName name;
  std::string location;
  ResourcePtr resource;
  std::shared_ptr<const TableDefinition> definition;
  storage::VersionPtr version;      // without its expired partitions
  std::optional<Micros> refreshed;  // of a materialized view

  const Schema& schema() const { return definition->schema(); }
  int64_t RowCount() const;
  int64_t LogicalBytes() const;
};

// The logical size of the segment's live rows in one column.
int64_t LiveBytes(const storage::LiveSegment& live, const Field& field);
int64_t LiveBytes(const ColumnSource& source, const storage::RowSet& deleted, const Field& field);

int64_t LogicalBytes(std::span<const storage::LiveSegment> segments, const Schema& schema);
size_t CountPartitions(std::span<const storage::LiveSegment> segments);

// Each materialized view has a resource under this prefix, whose `internal` member is how far its
// refresh has got. It is made with the view, and removed some time after it.
inline constexpr std::string_view kProgressPrefix = "materialized/";
std::string ProgressResource(const TableName& view);
TableName MaterializedViewOf(const Resource& progress);

// "TABLE", "VIEW", "MATERIALIZED_VIEW", "EXTERNAL" or "SNAPSHOT".
std::string_view KindName(TableKind kind);
// The Table resource as tables.get gives it, but for `selfLink`.
JsonObject ToJson(const Table& table);
// To and from a TableReference. A missing projectId is `default_project`.
JsonObject ToJson(const TableName& name);
Result<TableName> TableNameFromJson(const JsonObject& reference, std::string_view default_project);

}  // namespace tarn::catalog
