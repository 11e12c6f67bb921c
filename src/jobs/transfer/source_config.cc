#include "jobs/transfer/source_config.h"

#include <algorithm>

#include "base/memory_budget.h"
#include "catalog/buckets.h"
#include "engine/csv_sniffer.h"
#include "jobs/transfer/hive.h"
#include "jobs/transfer/settings.h"
#include "values/schema_json.h"
#include "values/text/utf8.h"

namespace tarn::jobs {
namespace {

using formats::FileFormat;
using formats::NameMap;
using formats::SourceOptions;

constexpr std::string_view kSharedSettings =
    "sourceUris sourceFormat schema autodetect ignoreUnknownValues maxBadRecords "
    "decimalTargetTypes "
    "hivePartitioningOptions parquetOptions jsonExtension fileSetSpecType referenceFileSchemaUri "
    "timeZone dateFormat timeFormat datetimeFormat timestampFormat timestampTargetPrecision";
constexpr std::string_view kCsvSettings =
    "fieldDelimiter quote skipLeadingRows allowQuotedNewlines allowJaggedRows encoding nullMarker "
    "nullMarkers preserveAsciiControlCharacters sourceColumnMatch";
constexpr std::string_view kLoadSettings =
    "destinationTable destinationTableProperties createDisposition writeDisposition "
    "schemaUpdateOptions timePartitioning rangePartitioning clustering useAvroLogicalTypes "
    "columnNameCharacterMap createSession connectionProperties";
constexpr std::string_view kExternalSettings =
    "csvOptions jsonOptions avroOptions compression metadataCacheMode connectionId";

Result<int64_t> GetCount(const JsonObject& json, std::string_view key) {
  TARN_TRY(const std::optional<int64_t> count, GetInteger(json, key));
  if (count.value_or(0) < 0) return Invalid("{} cannot be negative", key);
  return count.value_or(0);
}

Status ReadEncoding(const JsonObject& json, SourceOptions& options) {
  TARN_TRY(const std::string given, GetString(json, "encoding"));
  if (given.empty()) return Ok();
  const auto bare = [](std::string name) {
    std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
    return ToUpper(name);
  };
  for (const char* name : {"UTF-8", "ISO-8859-1", "UTF-16BE", "UTF-16LE", "UTF-32BE", "UTF-32LE"}) {
    if (bare(name) != bare(given)) continue;
    options.encoding = name;
    return Ok();
  }
  return Invalid(
      "Invalid value for encoding: {} is not one of UTF-8, ISO-8859-1, UTF-16BE, "
      "UTF-16LE, UTF-32BE and UTF-32LE",
      given);
}

Status ReadCsvOptions(const JsonObject& json, formats::CsvOptions& csv) {
  TARN_TRY(const std::string delimiter, GetString(json, "fieldDelimiter"));
  if (!delimiter.empty()) {
    TARN_TRY(csv.delimiter, ReadDelimiter(delimiter));
  }
  TARN_TRY(const std::string quote, GetString(json, "quote", "\""));
  if (quote.size() > 1 || quote == "\n" || quote == "\r" || quote == csv.delimiter.value_or(",")) {
    return Invalid("quote must be empty, or one ASCII character other than the delimiter");
  }
  csv.quote = quote.empty() ? std::nullopt : std::optional(quote[0]);
  if (Find(json, "skipLeadingRows") != nullptr) {
    TARN_TRY(csv.skipped_rows, GetCount(json, "skipLeadingRows"));
  }
  TARN_TRY(csv.quoted_newlines, GetOptionalBool(json, "allowQuotedNewlines"));
  TARN_TRY(csv.jagged_rows, GetBool(json, "allowJaggedRows"));
  TARN_TRY(csv.control_characters, GetBool(json, "preserveAsciiControlCharacters"));
  TARN_TRY(csv.match_by_name,
           GetChoice<std::optional<bool>>(json, "sourceColumnMatch",
                                          {{"SOURCE_COLUMN_MATCH_UNSPECIFIED", std::nullopt},
                                           {"POSITION", false},
                                           {"NAME", true}}));
  TARN_TRY(const std::string marker, GetString(json, "nullMarker"));
  TARN_TRY(const std::vector<std::string> markers, GetStrings(json, "nullMarkers"));
  if (!marker.empty() && !markers.empty())
    return Invalid("nullMarker and nullMarkers cannot both be set");
  csv.null_markers = markers.empty() ? std::vector{marker} : markers;
  return Ok();
}

Status ReadValueOptions(const JsonObject& json, formats::ValueOptions& values) {
  constexpr std::pair<std::string_view, TypeKind> kFormats[] = {
      {"dateFormat", TypeKind::kDate},
      {"timeFormat", TypeKind::kTime},
      {"datetimeFormat", TypeKind::kDatetime},
      {"timestampFormat", TypeKind::kTimestamp}};
  for (size_t i = 0; i < std::size(kFormats); ++i) {
    const auto [key, kind] = kFormats[i];
    TARN_TRY(const std::string pattern, GetString(json, key));
    if (pattern.empty()) continue;
    const Result<TimeFormatModel> model = TimeFormatModel::Prepare(pattern);
    const Status usable = model.ok() ? model->CheckParses(kind) : model.status();
    if (!usable.ok()) return Invalid("Invalid value for {}: {}", key, usable.error().message);
    values.formats[i] = *model;
  }
  TARN_TRY(const std::string zone_name, GetString(json, "timeZone"));
  const Result<Zone> zone = zone_name.empty() ? Zone() : Zone::Prepare(zone_name);
  if (!zone.ok()) return Invalid("Invalid value for timeZone: {}", zone.error().message);
  values.zone = *zone;
  for (const Json& digits : ArrayAt(json, "timestampTargetPrecision")) {
    if (digits != 6 && digits != "6") return NotImplemented("timestamps finer than microseconds");
  }
  return Ok();
}

Status ReadSchemaOptions(const JsonObject& json, formats::SchemaOptions& schema) {
  TARN_TRY(const std::vector<std::string> targets, GetStrings(json, "decimalTargetTypes"));
  if (!targets.empty()) schema.decimals = {.numeric = false};
  for (const std::string& name : targets) {
    const std::optional<TypeKind> kind = KindFromName(name);
    bool* target = kind == TypeKind::kNumeric      ? &schema.decimals.numeric
                   : kind == TypeKind::kBigNumeric ? &schema.decimals.big_numeric
                   : kind == TypeKind::kString     ? &schema.decimals.string
                                                   : nullptr;
    if (target == nullptr || std::exchange(*target, true)) {
      return Invalid("decimalTargetTypes may hold NUMERIC, BIGNUMERIC and STRING, once each");
    }
  }
  TARN_TRY(const JsonObject parquet,
           GetSettings(json, "parquetOptions", "enableListInference enumAsString mapTargetType"));
  TARN_TRY(schema.lists_as_arrays, GetBool(parquet, "enableListInference"));
  TARN_TRY(schema.enums_as_strings, GetBool(parquet, "enumAsString"));
  TARN_TRY(schema.maps_as_arrays,
           GetChoice<bool>(parquet, "mapTargetType",
                           {{"MAP_TARGET_TYPE_UNSPECIFIED", false}, {"ARRAY_OF_STRUCT", true}}));
  return Ok();
}

Result<FileFormat> ReadFormat(const JsonObject& json) {
  const std::string name = ToUpper(StringAt(json, "sourceFormat"));
  for (const std::string_view other :
       {"DATASTORE_BACKUP", "GOOGLE_SHEETS", "BIGTABLE", "ICEBERG", "DELTA_LAKE"}) {
    if (name == other) return NotImplemented(Format("the source format {}", name));
  }
  return GetChoice<FileFormat>(json, "sourceFormat",
                               {{"CSV", FileFormat::kCsv},
                                {"NEWLINE_DELIMITED_JSON", FileFormat::kJson},
                                {"JSON", FileFormat::kJson},
                                {"PARQUET", FileFormat::kParquet},
                                {"AVRO", FileFormat::kAvro},
                                {"ORC", FileFormat::kOrc}});
}

Result<SourceConfig> ReadShared(const JsonObject& json, const Services& services) {
  constexpr size_t kMostUris = 10'000;
  SourceConfig config;
  SourceOptions& options = config.options;
  options.values.lenient = !services.strict;
  options.memory_bytes = services.memory.limit() / 16;
  options.csv.find_delimiter = &engine::SniffDelimiter;
  TARN_TRY(options.format, ReadFormat(json));
  TARN_TRY(options.autodetect, GetBool(json, "autodetect"));
  TARN_TRY(options.ignore_unknown_values, GetBool(json, "ignoreUnknownValues"));
  TARN_TRY(options.max_bad_records, GetCount(json, "maxBadRecords"));
  TARN_TRY(options.geojson,
           GetChoice<bool>(json, "jsonExtension",
                           {{"JSON_EXTENSION_UNSPECIFIED", false}, {"GEOJSON", true}}));
  if (options.geojson && options.format != FileFormat::kJson) {
    return Invalid("jsonExtension needs the sourceFormat NEWLINE_DELIMITED_JSON");
  }
  TARN_CHECK(ReadValueOptions(json, options.values));
  TARN_CHECK(ReadSchemaOptions(json, options.schema));
  TARN_TRY(config.uris, GetStrings(json, "sourceUris"));
  if (config.uris.size() > kMostUris)
    return Invalid("There may be at most {} source URIs", kMostUris);
  for (const std::string& uri : config.uris) {
    TARN_TRY(const catalog::ObjectName name, catalog::ParseStorageUri(uri));
    if (name.bucket.find('*') != kNotFound || std::ranges::count(name.name, '*') > 1) {
      return Invalid("A source URI may have one wildcard, after the bucket's name: {}", uri);
    }
  }
  TARN_TRY(config.uris_are_manifests,
           GetChoice<bool>(json, "fileSetSpecType",
                           {{"FILE_SET_SPEC_TYPE_FILE_SYSTEM_MATCH", false},
                            {"FILE_SET_SPEC_TYPE_NEW_LINE_DELIMITED_MANIFEST", true}}));
  TARN_TRY(config.reference_uri, GetString(json, "referenceFileSchemaUri"));
  if (!config.reference_uri.empty() && options.is_text()) {
    return Invalid("referenceFileSchemaUri applies only to Avro, Parquet and ORC");
  }
  TARN_TRY(const JsonObject* schema, GetObject(json, "schema"));
  if (schema != nullptr) {
    TARN_TRY(config.schema, SchemaFromJson(*schema));
  }
  TARN_TRY(config.hive, HiveOptionsFromJson(json));
  return config;
}

}  // namespace

Result<SourceConfig> LoadSourceFromJson(const JsonObject& load, const Services& services) {
  TARN_CHECK(RefuseUnknown(load, "load",
                           Format("{} {} {}", kSharedSettings, kCsvSettings, kLoadSettings)));
  TARN_TRY(SourceConfig config, ReadShared(load, services));
  SourceOptions& options = config.options;
  TARN_CHECK(ReadEncoding(load, options));
  if (options.format == FileFormat::kCsv) TARN_CHECK(ReadCsvOptions(load, options.csv));
  TARN_TRY(options.schema.avro_logical_types, GetBool(load, "useAvroLogicalTypes"));
  TARN_TRY(options.names,
           GetChoice<NameMap>(load, "columnNameCharacterMap",
                              {{"COLUMN_NAME_CHARACTER_MAP_UNSPECIFIED", NameMap::kUnset},
                               {"STRICT", NameMap::kStrict},
                               {"V1", NameMap::kV1},
                               {"V2", NameMap::kV2}}));
  if (options.names != NameMap::kUnset && options.format != FileFormat::kCsv &&
      options.format != FileFormat::kParquet) {
    return Invalid("columnNameCharacterMap applies only to CSV and Parquet");
  }
  if (config.hive && config.hive->require_filter) {
    return Invalid("hivePartitioningOptions.requirePartitionFilter cannot be set on a load");
  }
  return config;
}

Result<SourceConfig> ExternalSourceFromJson(const JsonObject& external, const Services& services) {
  TARN_CHECK(RefuseUnknown(external, "externalDataConfiguration",
                           Format("{} {}", kSharedSettings, kExternalSettings)));
  if (Find(external, "sourceFormat") == nullptr)
    return Invalid("An external table needs a sourceFormat");
  TARN_TRY(SourceConfig config, ReadShared(external, services));
  if (config.uris.empty()) return Invalid("An external table needs sourceUris");
  SourceOptions& options = config.options;
  // Gzip is recognised, and the files are listed afresh for each query, whatever these two say.
  TARN_CHECK(GetChoice<bool>(external, "compression", {{"NONE", false}, {"GZIP", true}}));
  TARN_CHECK(GetString(external, "metadataCacheMode"));
  TARN_TRY(const JsonObject csv, GetSettings(external, "csvOptions", kCsvSettings));
  TARN_TRY(const JsonObject json, GetSettings(external, "jsonOptions", "encoding"));
  TARN_TRY(const JsonObject avro, GetSettings(external, "avroOptions", "useAvroLogicalTypes"));
  TARN_CHECK(ReadCsvOptions(csv, options.csv));
  TARN_CHECK(ReadEncoding(options.format == FileFormat::kCsv ? csv : json, options));
  TARN_TRY(options.schema.avro_logical_types, GetBool(avro, "useAvroLogicalTypes"));
  return config;
}

}  // namespace tarn::jobs
