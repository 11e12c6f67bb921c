// External tables. Parquet and ORC are read where they lie, a column of a row group at a time.
// Files of rows are parsed once for each generation, into segments that belong to no table.
#include <algorithm>
#include <map>

#include "formats/convert.h"
#include "jobs/governance/connection.h"
#include "jobs/transfer/external_cache.h"
#include "jobs/transfer/hive.h"
#include "jobs/transfer/source_objects.h"
#include "jobs/transfer/transfer.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

constexpr std::string_view kConfiguration = "externalDataConfiguration";

ExternalCache::Cost CacheLimit(const Services& services) {
  return {.memory = static_cast<int64_t>(services.memory.limit() / 32), .disk = int64_t{16} << 30};
}

// Holds no descriptor between reads, since a table may have more files than a process can open.
// Whoever uses it must first have checked the caller's access.
class ObjectFile final : public ReadableFile {
 public:
  ObjectFile(catalog::Buckets& buckets, catalog::Object object)
      : buckets_(buckets), object_(std::move(object)) {}

  int64_t size() const override { return object_.size; }
  Status ReadAt(int64_t offset, std::span<char> into) const override {
    TARN_TRY(const ReadableFilePtr file, buckets_.ReadObject(catalog::Caller::Owner(), object_));
    return file->ReadAt(offset, into);
  }

 private:
  catalog::Buckets& buckets_;
  catalog::Object object_;
};

// One generation of a Parquet or ORC object. Thread-safe.
struct ColumnarObject {
  Result<DecodedColumn> Read(size_t group, std::optional<size_t> column, const Field& field) const {
    if (!column) return DecodedColumn{formats::AbsentColumn(field.type, file->rows(group))};
    Result<DecodedColumn> read = file->Read(group, *column);
    if (read.ok()) read = formats::Convert(*std::move(read), field.type);
    if (read.ok()) return read;
    return formats::ReadError(
        source, {read.error().reason, Format("Field {}: {}", field.name, read.error().message)});
  }

  Result<int64_t> LogicalBytes(size_t column, const Field& field) {
    const std::pair key(column, field.type.ToString());
    const std::lock_guard lock(mutex);
    if (const auto known = sizes.find(key); known != sizes.end()) return known->second;
    int64_t bytes = 0;
    for (size_t group = 0; group < file->groups(); ++group) {
      TARN_TRY(const int64_t part, GroupBytes(group, column, field));
      bytes += part;
    }
    return sizes[key] = bytes;
  }

  Result<int64_t> GroupBytes(size_t group, size_t column, const Field& field) const {
    const TypeKind kind = field.type.kind();
    const std::optional<int64_t> nulls = file->NullCount(group, column);
    if (nulls && !IsText(kind) && field.type.fields().empty()) {
      const int64_t width = kind == TypeKind::kDate ? 8 : static_cast<int64_t>(PhysicalWidth(kind));
      return std::max<int64_t>(static_cast<int64_t>(file->rows(group)) - *nulls, 0) * width;
    }
    TARN_TRY(const DecodedColumn read, Read(group, column, field));
    if (!read.codes) return tarn::LogicalBytes(read.values);
    int64_t bytes = 0;
    for (const uint32_t code : *read.codes) bytes += tarn::LogicalBytes(Cell(read.values, code));
    return bytes;
  }

  formats::SourceFile source;
  std::shared_ptr<formats::ColumnarFile> file;
  Schema schema;
  std::mutex mutex;
  std::map<std::pair<size_t, std::string>, int64_t> sizes;  // by column and type
};

// What all the files of one table are read with.
struct Reading {
  Context& context;
  catalog::Caller reader;
  formats::SourceOptions options;
  Schema schema;                           // the columns in the files, numbered from 1
  std::string key;                         // equal only where the two above are
  std::map<int64_t, int64_t> bad_records;  // by generation, of the files read so far
};

class RowGroup final : public ColumnSource {
 public:
  RowGroup(std::shared_ptr<ColumnarObject> object, size_t group, int64_t generation, bool lenient)
      : object_(std::move(object)),
        group_(group),
        lenient_(lenient),
        key_(Format("object/{}/{}", generation, group)) {}

  size_t rows() const override { return object_->file->rows(group_); }
  std::string_view cache_key() const override { return key_; }
  Result<DecodedColumn> Read(const Field& field) const override {
    const formats::SourceOptions naming{.format = formats::FileFormat::kParquet,
                                        .values = {.lenient = lenient_}};
    return object_->Read(group_, formats::FindSourceColumn(object_->schema, field, naming), field);
  }
  std::optional<ColumnStatistics> Statistics(const Field& /*field*/) const override {
    return std::nullopt;
  }

 private:
  std::shared_ptr<ColumnarObject> object_;
  size_t group_;
  bool lenient_;
  std::string key_;
};

Result<std::shared_ptr<ColumnarObject>> OpenColumnar(Reading& reading,
                                                     const catalog::Object& object) {
  Services& services = reading.context.services;
  TARN_CHECK(OpenSourceObject(reading.context, reading.reader, object));
  const std::string key =
      Format("{}/{}", object.generation, static_cast<int>(reading.options.format));
  if (auto cached = services.external_files.Find(key))
    return std::static_pointer_cast<ColumnarObject>(cached);
  auto opened = std::make_shared<ColumnarObject>();
  opened->source = {object.Uri(), std::make_shared<const ObjectFile>(services.buckets, object)};
  auto file = formats::OpenColumnar(opened->source, reading.options.format);
  auto schema = file.ok() ? (*file)->Describe(formats::SchemaOptions::Exact()) : file.status();
  if (!schema.ok()) return formats::ReadError(opened->source, schema.error());
  opened->file = *std::move(file);
  opened->schema = *std::move(schema);
  const auto chunks = static_cast<int64_t>((opened->file->groups() + 2) * opened->schema.size());
  services.external_files.Keep(key, opened, {.memory = 1024 * chunks + 4096}, CacheLimit(services));
  return opened;
}

struct ParsedObject {
  std::vector<storage::LiveSegment> segments;
  formats::ReadReport report;
};

Result<std::shared_ptr<ParsedObject>> Parse(Reading& reading, const catalog::Object& object) {
  Context& context = reading.context;
  TARN_TRY(const formats::SourceFile file, OpenSourceObject(context, reading.reader, object));
  const std::string key = Format("{}/{}", object.generation, reading.key);
  if (auto cached = context.services.external_files.Find(key))
    return std::static_pointer_cast<ParsedObject>(cached);
  auto parsed = std::make_shared<ParsedObject>();
  const auto writer = context.services.tables.NewWriter({.schema = reading.schema});
  TARN_CHECK(
      formats::ReadSource(file, reading.options, reading.schema, parsed->report, [&](Batch batch) {
        TARN_CHECK(context.cancellation.Check());
        return writer->Add(std::move(batch));
      }));
  TARN_TRY(parsed->segments, writer->Finish());
  const int64_t bytes = catalog::LogicalBytes(parsed->segments, reading.schema);
  const auto columns = static_cast<int64_t>(parsed->segments.size() * reading.schema.size());
  const int64_t memory = std::min<int64_t>(bytes, 256 << 10) + 1024 * columns + 2 * std::ssize(key);
  context.services.external_files.Keep(key, parsed, {memory, bytes}, CacheLimit(context.services));
  return parsed;
}

Result<std::vector<ColumnSourcePtr>> OpenSources(Reading& reading, const catalog::Object& object) {
  std::vector<ColumnSourcePtr> sources;
  if (reading.options.is_columnar()) {
    TARN_TRY(const auto opened, OpenColumnar(reading, object));
    for (size_t group = 0; group < opened->file->groups(); ++group) {
      if (opened->file->rows(group) == 0) continue;
      sources.push_back(std::make_shared<const RowGroup>(opened, group, object.generation,
                                                         reading.options.values.lenient));
    }
    return sources;
  }
  TARN_TRY(const auto parsed, Parse(reading, object));
  NoteTolerated(reading.context, parsed->report);
  for (const storage::LiveSegment& live : parsed->segments) sources.push_back(live.segment);
  if (parsed->report.bad_records == 0) return sources;
  int64_t total = 0;
  reading.bad_records[object.generation] = parsed->report.bad_records;
  for (const auto& [generation, count] : reading.bad_records) total += count;
  if (total <= reading.options.max_bad_records) return sources;
  return Invalid("The table's files have more than {} bad records. {}",
                 reading.options.max_bad_records, parsed->report.problems.front());
}

// A file of rows is read whole; of the others, only the columns used count.
Result<int64_t> BytesProcessed(Reading& reading, const catalog::Object& object,
                               std::span<const size_t> fields) {
  if (!reading.options.is_columnar()) return object.size;
  TARN_TRY(const auto opened, OpenColumnar(reading, object));
  int64_t bytes = 0;
  for (const size_t position : fields) {
    if (position >= reading.schema.size()) continue;
    const Field& field = reading.schema[position];
    const auto column = formats::FindSourceColumn(opened->schema, field, reading.options);
    TARN_TRY(const int64_t size,
             column ? opened->LogicalBytes(*column, field) : Result<int64_t>(0));
    bytes += size;
  }
  return bytes;
}

// `constants` are the values of the columns that follow those in the files.
plan::Shard MakeShard(const std::shared_ptr<Reading>& reading, catalog::Object file,
                      const std::vector<Value>& constants) {
  plan::Shard shard{.partition = file.Uri().substr(0, file.Uri().rfind('/'))};
  plan::Piece model;
  for (const Value& value : constants) {
    const size_t field = reading->schema.size() + model.constants.size();
    model.constants.emplace_back(field, value);
    shard.keys.push_back({field, value, value, value.is_null(), value.is_null()});
  }
  const auto object = std::make_shared<const catalog::Object>(std::move(file));
  shard.open = [reading, object,
                model](std::span<const size_t>) -> Result<std::vector<plan::Piece>> {
    TARN_TRY(const std::vector<ColumnSourcePtr> sources, OpenSources(*reading, *object));
    std::vector<plan::Piece> pieces(sources.size(), model);
    for (size_t i = 0; i < sources.size(); ++i) pieces[i].source = sources[i];
    return pieces;
  };
  shard.bytes = [reading, object](std::span<const size_t> fields) {
    return BytesProcessed(*reading, *object, fields);
  };
  return shard;
}

struct Columns {
  Schema in_files;
  Schema keys;
};

// Splits the `declared` schema, and finds in the files what it leaves out. `recorded` are the names
// of the hive keys, if an earlier call found them.
Result<Columns> FindColumns(Context& context, const SourceConfig& config, const Schema& declared,
                            const JsonArray& recorded,
                            const std::vector<catalog::Object>& objects) {
  Columns columns;
  for (const Json& name : recorded) {
    const auto index = name.is_string() ? FindField(declared, name.get_string()) : std::nullopt;
    if (config.hive && index) columns.keys.push_back(declared[*index]);
  }
  if (config.hive && columns.keys.empty()) {
    TARN_TRY(columns.keys, FindHiveKeys(*config.hive, objects, declared));
  }
  columns.in_files = WithoutKeys(declared, columns.keys);
  if (!columns.in_files.empty()) return columns;
  if (config.options.is_text() && !config.options.autodetect) {
    return Invalid("An external table over CSV or JSON needs a schema, or autodetect");
  }
  formats::ReadReport report;
  TARN_TRY(columns.in_files, DetectSourceSchema(context, config, objects, {}, report));
  NoteTolerated(context, report);
  TARN_CHECK(CheckKeysNotInFiles(columns.in_files, columns.keys));
  // Nothing holds later files to what this one requires.
  for (Field& field : columns.in_files) field.required = false;
  return columns;
}

}  // namespace

Status CompleteExternalDraft(Context& context, catalog::TableDraft& draft) {
  JsonObject& json = MutableObject(draft.document, kConfiguration);
  TARN_TRY(SourceConfig config, ExternalSourceFromJson(json, context.services));
  TARN_TRY(config.reader, FileReader(context, json, context.project, /*defining=*/true));
  if (draft.schema.empty()) draft.schema = config.schema;
  json.erase("schema");
  if (!draft.schema.empty() && !config.hive) return Ok();
  // Files that are not there yet, or not yet granted to the connection, fail only a query.
  Result<std::vector<catalog::Object>> objects = FindSourceObjects(context, config);
  const bool ungranted =
      objects.Is(Reason::kAccessDenied) && config.reader.member != context.caller.member;
  if (ungranted || objects.Is(Reason::kNotFound)) objects = std::vector<catalog::Object>();
  TARN_CHECK(objects.status());
  TARN_TRY(Columns columns, FindColumns(context, config, draft.schema, {}, *objects));
  draft.schema = std::move(columns.in_files);
  JsonArray names;
  for (Field& key : columns.keys) {
    names.emplace_back(key.name);
    draft.schema.push_back(std::move(key));
  }
  if (config.hive) MutableObject(json, "hivePartitioningOptions")["fields"] = std::move(names);
  return Ok();
}

Result<std::shared_ptr<plan::ScanTable>> OpenExternalTable(Context& context,
                                                           const catalog::Table& table) {
  const JsonObject& json = ObjectAt(table.definition->document, kConfiguration);
  TARN_TRY(SourceConfig config, ExternalSourceFromJson(json, context.services));
  TARN_TRY(config.reader, FileReader(context, json, table.name.project, /*defining=*/false));
  TARN_TRY(std::vector<catalog::Object> objects, FindSourceObjects(context, config));
  const JsonArray& recorded = ArrayAt(ObjectAt(json, "hivePartitioningOptions"), "fields");
  TARN_TRY(Columns columns, FindColumns(context, config, table.schema(), recorded, objects));
  if (columns.in_files.empty())
    return Invalid("The files of {} have no columns", table.name.ToString());
  for (size_t i = 0; i < columns.in_files.size(); ++i)
    columns.in_files[i].id = static_cast<int32_t>(i + 1);

  const auto reading =
      std::make_shared<Reading>(context, config.reader, config.options, columns.in_files,
                                ToText(json) + ToText(SchemaToJson(columns.in_files)));
  reading->options.ignore_unknown_values |= !config.options.is_text();
  auto scan = std::make_shared<plan::ScanTable>();
  scan->name = table.name.ToSql();
  scan->id = table.name;
  scan->schema = std::move(columns.in_files);
  for (const Field& key : columns.keys) {
    scan->partition_keys.push_back(scan->schema.size());
    scan->schema.push_back(key);
  }
  scan->visible_columns = scan->schema.size();
  scan->schema.push_back(MakeField("_FILE_NAME", TypeKind::kString));
  scan->require_partition_filter = config.hive && config.hive->require_filter;
  for (catalog::Object& object : objects) {
    std::vector<Value> constants;
    if (config.hive) {
      TARN_TRY(constants, HiveValues(*config.hive, columns.keys, object.Uri()));
    }
    constants.push_back(Value::String(object.Uri()));
    scan->shards.push_back(MakeShard(reading, std::move(object), constants));
  }
  return scan;
}

}  // namespace tarn::jobs
