#include "services/iceberg/metadata.h"

#include <algorithm>
#include <initializer_list>

#include "formats/avro/avro.h"
#include "formats/bytes.h"

namespace tarn::services::iceberg {
namespace {

using enum TypeKind;
using formats::PutBytes;
using formats::PutInteger;

constexpr int64_t kSequenceNumber = 1;
constexpr int64_t kMostDigits = 38;

// Empty if there is none.
std::string PrimitiveType(TypeKind kind, const TypeLimits& limits) {
  constexpr std::pair<TypeKind, std::string_view> kNames[] = {
      {kBool, "boolean"},       {kInt64, "long"},
      {kFloat64, "double"},     {kString, "string"},
      {kBytes, "binary"},       {kDate, "date"},
      {kTime, "time"},          {kJson, "string"},
      {kDatetime, "timestamp"}, {kTimestamp, "timestamptz"},
      {kGeography, "string"},   {kNumeric, "decimal(38, 9)"}};
  if (limits.precision && *limits.precision <= kMostDigits) {
    return Format("decimal({}, {})", *limits.precision, limits.scale.value_or(0));
  }
  for (const auto& [known, name] : kNames) {
    if (known == kind) return std::string(name);
  }
  return {};
}

// Columns keep their own ids. Their parts, which have none, are numbered from `next_id`.
struct SchemaConverter {
  int32_t next_id;
  std::vector<int32_t> ids;

  // `path` is that of the STRUCT with a dot after it, or empty for the table's columns.
  Result<JsonObject> Struct(const Schema& fields, const std::string& path) {
    JsonArray members;
    for (const Field& field : fields) {
      const int32_t id = ids.emplace_back(path.empty() ? field.id : next_id++);
      JsonObject member{
          {"id", id}, {"name", field.name}, {"required", path.empty() && field.required}};
      TARN_TRY(Json type, Convert(field, field.type, path + field.name));
      member["type"] = std::move(type);
      if (!field.description.empty()) member["doc"] = field.description;
      members.emplace_back(std::move(member));
    }
    return JsonObject{{"type", "struct"}, {"fields", std::move(members)}};
  }

  // `type` is the field's own, or that of its elements.
  Result<Json> Convert(const Field& field, const Type& type, const std::string& path) {
    if (type.Is(kArray)) {
      const int32_t id = ids.emplace_back(next_id++);
      TARN_TRY(Json element, Convert(field, type.element(), path));
      return Json(JsonObject{{"type", "list"},
                             {"element-id", id},
                             {"element-required", false},
                             {"element", std::move(element)}});
    }
    if (type.Is(kStruct) && !field.fields.empty()) {
      TARN_TRY(JsonObject record, Struct(field.fields, path + "."));
      return Json(std::move(record));
    }
    const std::string name = PrimitiveType(type.kind(), field.limits);
    if (!name.empty()) return Json(name);
    return Invalid("Iceberg cannot hold the column {}, of type {}{}", path, type.ToString(),
                   type.Is(kBigNumeric) ? ": its decimals have at most 38 digits" : "");
  }
};

constexpr std::string_view kManifestSchema =
    R"({"type":"record","name":"manifest_entry","fields":[
{"name":"status","type":"int","field-id":0},
{"name":"snapshot_id","type":["null","long"],"default":null,"field-id":1},
{"name":"sequence_number","type":["null","long"],"default":null,"field-id":3},
{"name":"file_sequence_number","type":["null","long"],"default":null,"field-id":4},
{"name":"data_file","field-id":2,"type":{"type":"record","name":"r2","fields":[
  {"name":"content","type":"int","field-id":134},
  {"name":"file_path","type":"string","field-id":100},
  {"name":"file_format","type":"string","field-id":101},
  {"name":"partition","type":{"type":"record","name":"r102","fields":[]},"field-id":102},
  {"name":"record_count","type":"long","field-id":103},
  {"name":"file_size_in_bytes","type":"long","field-id":104}]}}]})";

constexpr std::string_view kManifestListSchema =
    R"({"type":"record","name":"manifest_file","fields":[
{"name":"manifest_path","type":"string","field-id":500},
{"name":"manifest_length","type":"long","field-id":501},
{"name":"partition_spec_id","type":"int","field-id":502},
{"name":"content","type":"int","field-id":517},
{"name":"sequence_number","type":"long","field-id":515},
{"name":"min_sequence_number","type":"long","field-id":516},
{"name":"added_snapshot_id","type":"long","field-id":503},
{"name":"added_files_count","type":"int","field-id":504},
{"name":"existing_files_count","type":"int","field-id":505},
{"name":"deleted_files_count","type":"int","field-id":506},
{"name":"added_rows_count","type":"long","field-id":512},
{"name":"existing_rows_count","type":"long","field-id":513},
{"name":"deleted_rows_count","type":"long","field-id":514}]})";

void PutIntegers(std::string& out, std::initializer_list<int64_t> values) {
  for (const int64_t value : values) PutInteger(out, value);
}

// The same for as long as the table lives, and another once it is replaced.
std::string TableUuid(const catalog::Table& table) {
  const std::string hex = Format("{:016x}{:016x}", table.resource->created,
                                 std::hash<std::string>()(table.resource->name));
  return Format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                hex.substr(16, 4), hex.substr(20));
}

JsonArray ListOf(JsonObject item) {
  JsonArray list;
  list.emplace_back(std::move(item));
  return list;
}

}  // namespace

Result<TableSchema> ConvertSchema(const catalog::Table& table) {
  if (table.schema().empty()) return Invalid("Table {} has no schema", table.name.ToString());
  SchemaConverter converter{.next_id = table.definition->next_field_id};
  TARN_TRY(JsonObject json, converter.Struct(table.schema(), ""));
  json["schema-id"] = 0;
  return TableSchema{std::move(json), std::move(converter.ids)};
}

std::string EncodeManifest(const TableSchema& schema, int64_t snapshot_id,
                           std::span<const ListedFile> files) {
  constexpr int64_t kAdded = 1;
  constexpr int64_t kNotNull = 1;
  constexpr int64_t kData = 0;
  std::string records;
  for (const ListedFile& file : files) {
    PutIntegers(records, {kAdded, kNotNull, snapshot_id, kNotNull, kSequenceNumber, kNotNull,
                          kSequenceNumber, kData});
    PutBytes(records, file.url);
    PutBytes(records, "PARQUET");
    PutIntegers(records, {file.rows, file.bytes});
  }
  return formats::EncodeAvroFile(kManifestSchema,
                                 {{"format-version", "2"},
                                  {"schema", ToText(schema.json)},
                                  {"schema-id", "0"},
                                  {"partition-spec", "[]"},
                                  {"partition-spec-id", "0"},
                                  {"content", "data"}},
                                 std::ssize(files), records);
}

std::string EncodeManifestList(int64_t snapshot_id, const ListedFile& manifest, size_t files) {
  std::string record;
  PutBytes(record, manifest.url);
  PutIntegers(record, {manifest.bytes, 0, 0, kSequenceNumber, kSequenceNumber, snapshot_id});
  PutIntegers(record, {static_cast<int64_t>(files), 0, 0, manifest.rows, 0, 0});
  return formats::EncodeAvroFile(kManifestListSchema,
                                 {{"format-version", "2"},
                                  {"snapshot-id", std::to_string(snapshot_id)},
                                  {"sequence-number", std::to_string(kSequenceNumber)}},
                                 files == 0 ? 0 : 1, record);
}

JsonObject TableMetadata(const catalog::Table& table, const TableSchema& schema,
                         std::string_view location, int64_t snapshot_id,
                         std::string_view manifest_list) {
  constexpr int kNoPartitionField = 999;
  const int64_t time = table.version->time / kMillisecond;
  JsonObject metadata{
      {"format-version", 2},
      {"table-uuid", TableUuid(table)},
      {"location", location},
      {"last-sequence-number", kSequenceNumber},
      {"last-updated-ms", time},
      {"last-column-id", std::ranges::max(schema.ids)},
      {"current-schema-id", 0},
      {"schemas", ListOf(schema.json)},
      {"default-spec-id", 0},
      {"partition-specs", ListOf({{"spec-id", 0}, {"fields", JsonArray()}})},
      {"last-partition-id", kNoPartitionField},
      {"default-sort-order-id", 0},
      {"sort-orders", ListOf({{"order-id", 0}, {"fields", JsonArray()}})},
      {"properties", JsonObject()},
      {"current-snapshot-id", snapshot_id},
      {"snapshot-log", ListOf({{"snapshot-id", snapshot_id}, {"timestamp-ms", time}})}};
  const JsonObject summary{{"operation", "overwrite"},
                           {"total-records", std::to_string(table.RowCount())}};
  metadata["snapshots"] = ListOf({{"snapshot-id", snapshot_id},
                                  {"sequence-number", kSequenceNumber},
                                  {"timestamp-ms", time},
                                  {"schema-id", 0},
                                  {"manifest-list", manifest_list},
                                  {"summary", summary}});
  MutableObject(metadata, "refs")["main"] = {{"snapshot-id", snapshot_id}, {"type", "branch"}};
  return metadata;
}

}  // namespace tarn::services::iceberg
