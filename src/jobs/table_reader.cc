#include "jobs/table_reader.h"

#include <algorithm>
#include <map>

#include "catalog/catalog.h"
#include "jobs/result_store.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using storage::Partitioning;
using Constants = std::vector<std::pair<size_t, Value>>;

size_t AddPseudoColumn(sql::Table& table, std::string name, TypeKind kind) {
  table.schema.push_back(MakeField(std::move(name), kind));
  return table.schema.size() - 1;
}

// Declares the table's keys, adding the pseudo-columns of ingestion time.
void DeclareKeys(plan::ScanTable& table, const catalog::TableDefinition& definition) {
  const Partitioning& partitioning = definition.layout.partitioning;
  table.schema = definition.schema();
  table.visible_columns = table.schema.size();
  table.clustering = definition.layout.clustering;
  table.require_partition_filter = definition.require_partition_filter;
  if (partitioning.kind == Partitioning::Kind::kNone) return;
  table.integer_range = partitioning.kind == Partitioning::Kind::kIntegerRange;
  table.time_partitioned = !table.integer_range;
  if (partitioning.kind != Partitioning::Kind::kIngestionTime) {
    table.partition_keys = {partitioning.field};
    return;
  }
  table.partition_keys = {AddPseudoColumn(table, "_PARTITIONTIME", TypeKind::kTimestamp)};
  if (partitioning.unit == Partitioning::Unit::kDay) {
    table.partition_keys.push_back(AddPseudoColumn(table, "_PARTITIONDATE", TypeKind::kDate));
  }
}

// What a partition's id says of the key at `field`.
plan::KeyRange KeyOf(const Partitioning& partitioning, std::string_view partition, size_t field,
                     TypeKind kind) {
  const bool ingestion = partitioning.kind == Partitioning::Kind::kIngestionTime;
  const auto bounds = storage::PartitionBounds(partitioning, kind, partition);
  if (!bounds) {
    const bool null = ingestion || partition == storage::kNullPartition;
    return {field, Value::Null(kind), Value::Null(kind), null, null};
  }
  return {field, Value::Integer(kind, bounds->first),
          Value::Integer(kind, ingestion ? bounds->first : bounds->second)};
}

// Adds a shard for each partition of `stored`. `keys` are the positions in `table` of its keys, and
// `adapt` gives the source that `table` reads a segment through.
void AddShards(plan::ScanTable& table, const catalog::Table& stored, std::span<const size_t> keys,
               const Constants& constants,
               const std::function<ColumnSourcePtr(ColumnSourcePtr)>& adapt) {
  const Partitioning& partitioning = stored.definition->layout.partitioning;
  std::map<std::string_view, std::vector<size_t>> partitions;
  for (size_t i = 0; i < stored.version->segments.size(); ++i) {
    partitions[stored.version->segments[i].segment->partition()].push_back(i);
  }
  for (auto& [partition, positions] : partitions) {
    plan::Shard& shard = table.shards.emplace_back(std::string(partition));
    Constants fixed = constants;
    for (const auto& [field, value] : constants)
      shard.keys.push_back({field, value, value, value.is_null(), value.is_null()});
    for (const size_t key : keys) {
      shard.keys.push_back(KeyOf(partitioning, partition, key, table.schema[key].type.kind()));
      if (key >= table.visible_columns) fixed.emplace_back(key, shard.keys.back().min);
    }
    shard.open = [version = stored.version, positions = std::move(positions),
                  fixed = std::move(fixed),
                  adapt](std::span<const size_t> /*fields*/) -> Result<std::vector<plan::Piece>> {
      std::vector<plan::Piece> pieces;
      for (const size_t position : positions) {
        const storage::LiveSegment& live = version->segments[position];
        pieces.push_back({adapt ? adapt(live.segment) : live.segment, live.deleted,
                          static_cast<int64_t>(position) << kRowBits, fixed});
      }
      return pieces;
    };
  }
}

// A segment of one table of a wildcard, whose columns are found by name.
class NamedSource final : public ColumnSource {
 public:
  NamedSource(ColumnSourcePtr segment, const catalog::Table& table)
      : segment_(std::move(segment)),
        definition_(table.definition),
        table_(table.name.ToString()),
        key_(Format("{}/{}", segment_->cache_key(), table.resource->etag)) {}

  size_t rows() const override { return segment_->rows(); }
  std::string_view cache_key() const override { return key_; }

  Result<DecodedColumn> Read(const Field& field) const override {
    TARN_TRY(const Field own, Own(field));
    return segment_->Read(own);
  }

  std::optional<ColumnStatistics> Statistics(const Field& field) const override {
    const Result<Field> own = Own(field);
    return own.ok() ? segment_->Statistics(*own) : std::nullopt;
  }

 private:
  Result<Field> Own(Field field) const {
    const std::optional<size_t> index = FindField(definition_->schema(), field.name);
    field.id = index ? definition_->schema()[*index].id : -1;
    if (index && definition_->schema()[*index].type.kind() != field.type.kind()) {
      return QueryError("Cannot read field '{}' of type {} as {} in table {}", field.name,
                        definition_->schema()[*index].type.ToString(), field.type.ToString(),
                        table_);
    }
    return field;
  }

  ColumnSourcePtr segment_;
  std::shared_ptr<const catalog::TableDefinition> definition_;
  std::string table_;
  std::string key_;
};

}  // namespace

Status RequireRows(const catalog::Table& table) {
  const catalog::TableKind kind = table.definition->kind;
  if (kind == catalog::TableKind::kTable || kind == catalog::TableKind::kSnapshot) return Ok();
  return Invalid("{} is not allowed for this operation because it is currently a {}.",
                 table.name.ToString(), KindName(kind));
}

Result<DecoratedName> Undecorate(catalog::TableName name) {
  const size_t mark = name.table.find_first_of("$@");
  DecoratedName decorated{std::move(name)};
  if (mark == std::string::npos) return decorated;
  const std::string id = decorated.name.table;
  decorated.name.table.resize(mark);
  if (id[mark] == '$') {
    decorated.partition = id.substr(mark + 1);
  } else if (decorated.milliseconds = ParseInteger(id.substr(mark + 1));
             !decorated.milliseconds ||
             std::abs(*decorated.milliseconds / kMillisecond) > INT64_MAX / kSecond / 2) {
    return Invalid("Invalid table ID \"{}\": @ is followed by a time in milliseconds", id);
  }
  return decorated;
}

Status CheckPartitionId(const catalog::TableName& name, const storage::Layout& layout,
                        std::string_view partition) {
  const Partitioning& partitioning = layout.partitioning;
  if (partitioning.kind == Partitioning::Kind::kNone) {
    return Invalid("Cannot read partition information from a table that is not partitioned: {}${}",
                   name.ToString(), partition);
  }
  const TypeKind key = partitioning.kind == Partitioning::Kind::kIntegerRange
                           ? TypeKind::kInt64
                           : TypeKind::kTimestamp;
  if (partition == storage::kNullPartition || partition == storage::kUnpartitioned ||
      storage::PartitionBounds(partitioning, key, partition)) {
    return Ok();
  }
  return Invalid("Invalid partition key \"{}\" for the partitioning of table {}", partition,
                 name.ToString());
}

Result<catalog::Table> OpenDecorated(Services& services, const catalog::Caller& caller,
                                     const DecoratedName& decorated, std::string_view permission) {
  if (const auto milliseconds = decorated.milliseconds) {
    // A time in milliseconds takes in all that was committed during that millisecond.
    const Micros time = *milliseconds > 0 ? (*milliseconds + 1) * kMillisecond - 1
                                          : services.clock.Now() + *milliseconds * kMillisecond;
    return services.catalog.GetTableAt(caller, decorated.name,
                                       *milliseconds == 0 ? std::nullopt : std::optional(time));
  }
  TARN_TRY(catalog::Table table, services.catalog.GetTable(caller, decorated.name, permission));
  if (!decorated.partition) return table;
  TARN_CHECK(CheckPartitionId(table.name, table.definition->layout, *decorated.partition));
  storage::Version part = *table.version;
  std::erase_if(part.segments, [&](const auto& live) {
    return live.segment->partition() != *decorated.partition;
  });
  table.version = std::make_shared<const storage::Version>(std::move(part));
  return table;
}

Value PartitionTime(const Partitioning& partitioning, std::string_view partition) {
  return KeyOf(partitioning, partition, 0, TypeKind::kTimestamp).min;
}

std::shared_ptr<ManagedTable> MakeScanTable(catalog::Table table) {
  auto scan = std::make_shared<ManagedTable>();
  scan->name = table.name.ToSql();
  scan->id = table.name;
  DeclareKeys(*scan, *table.definition);
  scan->row_id = AddPseudoColumn(*scan, "$row_id", TypeKind::kInt64);
  AddShards(*scan, table, scan->partition_keys, {}, {});
  scan->stored = std::move(table);
  return scan;
}

std::shared_ptr<const ManagedTable> ScanTableCache::Get(const catalog::Table& table) {
  constexpr size_t kFewestSegments = 8;
  constexpr size_t kMostTables = 64;
  if (table.version->segments.size() < kFewestSegments) return MakeScanTable(table);
  std::unique_lock lock(mutex_);
  const auto found = tables_.find(table.name);
  if (found != tables_.end() && found->second->stored.version == table.version &&
      found->second->stored.resource == table.resource) {
    return found->second;
  }
  lock.unlock();
  std::shared_ptr<const ManagedTable> made = MakeScanTable(table);
  lock.lock();
  if (tables_.size() == kMostTables) tables_.clear();
  return tables_[table.name] = std::move(made);
}

void ScanTableCache::Clear() {
  const std::lock_guard lock(mutex_);
  tables_.clear();
}

Result<std::shared_ptr<plan::ScanTable>> MakeWildcardTable(const catalog::TableName& pattern,
                                                           std::span<const catalog::Table> tables) {
  const catalog::Table& newest = *std::ranges::max_element(
      tables, {}, [](const auto& table) { return table.resource->created; });
  auto scan = std::make_shared<plan::ScanTable>();
  scan->name = pattern.ToSql();
  scan->id = pattern;
  DeclareKeys(*scan, *newest.definition);
  const size_t suffix = AddPseudoColumn(*scan, "_TABLE_SUFFIX", TypeKind::kString);
  for (const catalog::Table& table : tables) {
    if (!RequireRows(table).ok()) {
      return QueryError("Only tables can be queried through a prefix, and {} is a {}.",
                        table.name.ToString(), KindName(table.definition->kind));
    }
    if (!catalog::SamePartitioning(table.definition->layout, newest.definition->layout)) {
      return QueryError("Wildcard matches tables that are partitioned in different ways: {} and {}",
                        table.name.ToString(), newest.name.ToString());
    }
    scan->require_partition_filter |= table.definition->require_partition_filter;
    AddShards(*scan, table, scan->partition_keys,
              {{suffix, Value::String(table.name.table.substr(pattern.table.size() - 1))}},
              [table](ColumnSourcePtr segment) {
                return std::make_shared<const NamedSource>(std::move(segment), table);
              });
  }
  return scan;
}

std::shared_ptr<plan::ScanTable> MakeScanTable(std::string name, const RowsPtr& rows) {
  auto scan = std::make_shared<plan::ScanTable>();
  scan->name = std::move(name);
  scan->schema = rows->schema();
  scan->visible_columns = scan->schema.size();
  scan->billed = false;
  scan->shards.push_back(
      {.open = [rows](std::span<const size_t> /*fields*/) { return rows->pieces(); }});
  return scan;
}

RowsPtr RowsOf(const catalog::Table& table, PageCache* cache) {
  std::vector<plan::Piece> pieces;
  for (const storage::LiveSegment& live : table.version->segments)
    pieces.push_back({live.segment, live.deleted});
  return std::make_shared<const Rows>(table.schema(), std::move(pieces), cache);
}

Result<RowsPtr> ReadTable(Services& services, const catalog::Caller& caller,
                          const catalog::TableName& name) {
  if (ResultStore::Holds(name)) {
    TARN_TRY(StoredResult result, services.results.Read(caller, name));
    return std::move(result.rows);
  }
  TARN_TRY(const DecoratedName decorated, Undecorate(name));
  TARN_TRY(const catalog::Table table,
           OpenDecorated(services, caller, decorated, "bigquery.tables.getData"));
  TARN_CHECK(RequireRows(table));
  return RowsOf(table, &services.results.pages());
}

Result<JsonObject> DescribeTable(Services& services, const catalog::Caller& caller,
                                 const catalog::TableName& name) {
  if (!ResultStore::Holds(name)) {
    TARN_TRY(const DecoratedName decorated, Undecorate(name));
    TARN_TRY(catalog::Table table,
             OpenDecorated(services, caller, decorated, "bigquery.tables.get"));
    table.name = name;
    return ToJson(table);
  }
  TARN_TRY(const StoredResult result, services.results.Read(caller, name));
  const Json created = JsonInteger(result.created / kMillisecond);
  return JsonObject{
      {"kind", "bigquery#table"},
      {"id", name.ToString()},
      {"etag", name.table},
      {"tableReference", ToJson(name)},
      {"type", "TABLE"},
      {"location", result.location},
      {"schema", SchemaToJson(result.rows->schema())},
      {"numRows", JsonInteger(result.rows->size())},
      {"creationTime", created},
      {"lastModifiedTime", created},
      {"expirationTime", JsonInteger((result.created + kResultLifetime) / kMillisecond)}};
}

Status DeleteTableOrPartition(Services& services, const catalog::Caller& caller,
                              const catalog::TableName& name) {
  TARN_TRY(const DecoratedName decorated, Undecorate(name));
  if (!decorated.partition) return services.catalog.DeleteTable(caller, name);
  TARN_TRY(const catalog::Table table,
           OpenDecorated(services, caller, decorated, "bigquery.tables.delete"));
  if (table.definition->kind != catalog::TableKind::kTable)
    return Invalid("The partitions of {} cannot be deleted", table.name.ToString());
  return services.catalog
      .Commit(caller, {{.name = table.name,
                        .seen = table,
                        .edit = {.truncated_partitions = {*decorated.partition}}}})
      .status();
}

}  // namespace tarn::jobs
