// Extract jobs and EXPORT DATA.
#include <algorithm>

#include "formats/avro/avro.h"
#include "formats/text/text_writer.h"
#include "jobs/lineage/recorder.h"
#include "jobs/query.h"
#include "jobs/result_store.h"
#include "jobs/table_reader.h"
#include "jobs/transfer/settings.h"
#include "jobs/transfer/source_objects.h"
#include "jobs/transfer/transfer.h"
#include "values/cast.h"

namespace tarn::jobs {
namespace {

using formats::Codec;
using formats::FileFormat;

constexpr int64_t kFileBytes = int64_t{1} << 30;
constexpr size_t kGroupRows = 262'144;
constexpr int64_t kGroupBytes = 32 << 20;

struct FileSpec {
  FileFormat format = FileFormat::kCsv;
  Codec codec = Codec::kNone;
  std::string delimiter = ",";
  bool header = false;
  formats::AvroForm avro;
  Schema schema;
};

// Reads the settings that are spelled alike but for `keys`: the format, and then the delimiter.
Result<FileSpec> ReadSpec(const JsonObject& json, std::string_view format_key,
                          std::string_view delimiter_key) {
  FileSpec spec;
  TARN_TRY(spec.format, GetChoice<FileFormat>(json, format_key,
                                              {{"CSV", FileFormat::kCsv},
                                               {"NEWLINE_DELIMITED_JSON", FileFormat::kJson},
                                               {"JSON", FileFormat::kJson},
                                               {"PARQUET", FileFormat::kParquet},
                                               {"AVRO", FileFormat::kAvro}}));
  TARN_TRY(spec.codec, GetChoice<Codec>(json, "compression",
                                        {{"NONE", Codec::kNone},
                                         {"GZIP", Codec::kGzip},
                                         {"DEFLATE", Codec::kDeflate},
                                         {"SNAPPY", Codec::kSnappy},
                                         {"ZSTD", Codec::kZstd}}));
  const bool allowed = spec.format == FileFormat::kParquet ? spec.codec != Codec::kDeflate
                       : spec.format == FileFormat::kAvro
                           ? spec.codec == Codec::kDeflate || spec.codec == Codec::kSnappy
                           : spec.codec == Codec::kGzip;
  if (!allowed && spec.codec != Codec::kNone) {
    return Invalid("The compression {} cannot be used with this format",
                   StringAt(json, "compression"));
  }
  TARN_TRY(const std::string delimiter, GetString(json, delimiter_key));
  TARN_TRY(spec.delimiter, ReadDelimiter(delimiter.empty() ? "," : delimiter));
  return spec;
}

Status CheckWritable(Context& context, const FileSpec& spec, const std::string& uri) {
  TARN_TRY(const catalog::ObjectName name, catalog::ParseStorageUri(uri));
  if (name.name.empty() || name.bucket.find('*') != kNotFound ||
      std::ranges::count(name.name, '*') > 1) {
    return Invalid("A destination URI must name an object, with at most one wildcard: {}", uri);
  }
  for (const Field& field : spec.schema) {
    if (spec.format == FileFormat::kCsv &&
        (field.type.Is(TypeKind::kArray) || field.type.Is(TypeKind::kStruct))) {
      return Invalid("Operation cannot be performed on a nested schema. Field: {}", field.name);
    }
  }
  if (spec.format == FileFormat::kAvro) TARN_CHECK(formats::AvroSchema(spec.schema, spec.avro));
  return CheckBucketLocation(context, uri, false);
}

// The files that one destination URI stands for. None is visible before Publish.
class FileSet {
 public:
  FileSet(Context& context, const FileSpec& spec, std::string uri)
      : context_(context), spec_(spec), uri_(std::move(uri)) {}

  int64_t files() const { return std::ssize(objects_); }
  int64_t rows() const { return rows_; }
  int64_t logical_bytes() const { return logical_bytes_; }

  Status Add(Batch batch) {
    TARN_CHECK(context_.cancellation.Check());
    if (batch.rows == 0) return Ok();
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      TARN_TRY(batch.columns[i], ConformToField(batch.columns[i], spec_.schema[i]));
      const int64_t bytes = LogicalBytes(batch.columns[i]);
      logical_bytes_ += bytes;
      pending_bytes_ += bytes;
    }
    rows_ += static_cast<int64_t>(batch.rows);
    pending_rows_ += batch.rows;
    pending_.push_back(std::move(batch));
    // Parquet makes a row group of each batch.
    const bool gathering = spec_.format == FileFormat::kParquet && pending_rows_ < kGroupRows &&
                           pending_bytes_ < kGroupBytes;
    return gathering ? Ok() : Flush();
  }

  // There is always a file, even for no rows.
  Status Finish() {
    TARN_CHECK(Flush());
    if (!writer_) TARN_CHECK(NextFile());
    return writer_->Finish();
  }

  Status Publish() {
    for (const auto& object : objects_) TARN_CHECK(object->Finish());
    return Ok();
  }

 private:
  Status Flush() {
    if (pending_.empty()) return Ok();
    if (!writer_ || objects_.back()->size() >= kFileBytes) TARN_CHECK(NextFile());
    pending_rows_ = 0;
    pending_bytes_ = 0;
    return writer_->Append(Concatenate(std::exchange(pending_, {})));
  }

  Status NextFile() {
    TARN_TRY(catalog::ObjectName name, catalog::ParseStorageUri(uri_));
    if (const size_t wildcard = name.name.find('*'); wildcard != kNotFound) {
      name.name.replace(wildcard, 1, Format("{:012}", objects_.size()));
    } else if (writer_) {
      return Invalid(
          "The table is too large to be exported to a single file. Specify a URI that "
          "includes a * to shard the export.");
    }
    if (writer_) TARN_CHECK(writer_->Finish());
    TARN_TRY(auto object, context_.services.buckets.WriteObject(context_.caller, name));
    TARN_TRY(writer_, MakeWriter([out = object.get()](std::string_view bytes) {
               return out->Append(bytes);
             }));
    objects_.push_back(std::move(object));
    return Ok();
  }

  Result<std::unique_ptr<formats::BatchWriter>> MakeWriter(formats::ByteSink sink) const {
    if (spec_.format == FileFormat::kCsv) {
      return formats::WriteCsv(spec_.schema, spec_.delimiter, spec_.header, spec_.codec,
                               std::move(sink));
    }
    if (spec_.format == FileFormat::kJson)
      return formats::WriteJsonLines(spec_.schema, spec_.codec, std::move(sink));
    if (spec_.format == FileFormat::kAvro)
      return formats::WriteAvro(spec_.schema, spec_.avro, spec_.codec, std::move(sink));
    TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
    return arrow->WriteParquet(spec_.schema, spec_.codec, std::move(sink));
  }

  Context& context_;
  const FileSpec& spec_;
  std::string uri_;
  std::vector<std::unique_ptr<catalog::ObjectWriter>> objects_;
  std::unique_ptr<formats::BatchWriter> writer_;
  std::vector<Batch> pending_;
  size_t pending_rows_ = 0;
  int64_t pending_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t logical_bytes_ = 0;
};

Result<std::vector<std::string>> ReadDestinations(const JsonObject& extract) {
  TARN_TRY(std::vector<std::string> uris, GetStrings(extract, "destinationUris"));
  TARN_TRY(const std::string single, GetString(extract, "destinationUri"));
  if (uris.empty() && !single.empty()) uris.push_back(single);
  if (uris.empty()) return Invalid("An extract job needs destinationUris");
  if (std::set(uris.begin(), uris.end()).size() < uris.size())
    return Invalid("The destinationUris must differ");
  return uris;
}

Result<RowsPtr> ReadSourceTable(Context& context, const catalog::TableName& name) {
  TARN_TRY(RowsPtr rows, ReadTable(context.services, context.caller, name));
  if (ResultStore::Holds(name)) return rows;
  TARN_TRY(const DecoratedName decorated, Undecorate(name));
  TARN_CHECK(context.services.access.Check(context.caller, "bigquery.tables.export",
                                           decorated.name.Resource()));
  TARN_CHECK(context.UseLocation(name.parent()));
  return rows;
}

Status CopyRows(const Rows& rows, int64_t start, int64_t end, FileSet& files) {
  constexpr int64_t kStep = 65'536;
  while (start < end) {
    TARN_TRY(Batch batch, rows.Read(start, std::min(kStep, end - start)));
    start += static_cast<int64_t>(batch.rows);
    TARN_CHECK(files.Add(std::move(batch)));
  }
  return files.Finish();
}

// EXPORT DATA's options as JSON, their names and types checked.
Result<JsonObject> ExportSettings(const std::map<std::string, Value>& options) {
  JsonObject json;
  for (const auto& [name, value] : options) {
    const bool is_flag =
        name == "header" || name == "overwrite" || name == "use_avro_logical_types";
    if (!is_flag && name != "uri" && name != "format" && name != "compression" &&
        name != "field_delimiter") {
      return Invalid("Unknown option: {}", name);
    }
    if (value.is_null()) continue;
    if (!value.type().Is(is_flag ? TypeKind::kBool : TypeKind::kString)) {
      return Invalid("Option {} must be a {}", name, is_flag ? "BOOL" : "STRING");
    }
    json[name] = is_flag ? Json(value.boolean()) : Json(value.text());
  }
  for (const std::string_view name : {"uri", "format"}) {
    if (StringAt(json, name).empty()) return Invalid("Option '{}' is missing or empty.", name);
  }
  const std::string format = ToUpper(StringAt(json, "format"));
  if (format.starts_with("CLOUD_")) return NotImplemented(Format("exporting to {}", format));
  if (std::ranges::count(Split("CSV JSON NEWLINE_DELIMITED_JSON AVRO PARQUET", ' '), format) == 0) {
    return Invalid("'{}' is not a valid value; failed to set 'format' in EXPORT DATA OPTIONS",
                   StringAt(json, "format"));
  }
  if (format != "CSV" && (BoolAt(json, "header") || json.contains("field_delimiter"))) {
    return Invalid("The options header and field_delimiter apply only to CSV");
  }
  if (std::ranges::count(StringAt(json, "uri"), '*') != 1) {
    return Invalid("Invalid uri specification. Option 'uri' value must be a wild card URI.");
  }
  return json;
}

Result<Outcome> Export(Context& context, const std::map<std::string, Value>& options,
                       const sql::Query& query) {
  TARN_TRY(const JsonObject json, ExportSettings(options));
  TARN_TRY(FileSpec spec, ReadSpec(json, "format", "field_delimiter"));
  spec.header = BoolAt(json, "header");
  spec.avro.logical_dates = spec.avro.logical_timestamps =
      BoolAt(json, "use_avro_logical_types", true);
  TARN_TRY(spec.schema, ResultSchema(query));
  const std::string uri(StringAt(json, "uri"));
  TARN_CHECK(CheckWritable(context, spec, uri));
  if (!BoolAt(json, "overwrite")) {
    TARN_TRY(const auto existing, context.services.buckets.MatchObjects(context.caller, uri));
    if (!existing.empty()) {
      return Invalid("The destination {} is not empty; set overwrite = true to replace its files",
                     uri);
    }
  }
  lineage::NoteQuery(context, query.relation, spec.schema, lineage::EntityOf(uri));
  FileSet files(context, spec, uri);
  Outcome outcome{.statement_type = "EXPORT_DATA"};
  TARN_TRY(outcome.cost,
           StreamQuery(
               context, query.relation, [&](Batch batch) { return files.Add(std::move(batch)); },
               &outcome.statistics));
  if (context.dry_run) return outcome;
  TARN_CHECK(files.Finish());
  TARN_CHECK(files.Publish());
  outcome.statistics["exportDataStatistics"] = JsonObject{{"fileCount", JsonInteger(files.files())},
                                                          {"rowCount", JsonInteger(files.rows())}};
  return outcome;
}

}  // namespace

Result<Outcome> RunExtract(Context& context, const JsonObject& extract) {
  TARN_CHECK(
      RefuseUnknown(extract, "extract",
                    "sourceTable destinationUri destinationUris destinationFormat compression "
                    "fieldDelimiter printHeader useAvroLogicalTypes"));
  TARN_TRY(FileSpec spec, ReadSpec(extract, "destinationFormat", "fieldDelimiter"));
  TARN_TRY(spec.header, GetBool(extract, "printHeader", true));
  TARN_TRY(spec.avro.logical_dates, GetBool(extract, "useAvroLogicalTypes"));
  TARN_TRY(const std::vector<std::string> uris, ReadDestinations(extract));
  TARN_TRY(const catalog::TableName source,
           catalog::TableNameFromJson(ObjectAt(extract, "sourceTable"), context.project));
  TARN_TRY(const RowsPtr rows, ReadSourceTable(context, source));
  spec.schema = rows->schema();
  for (const std::string& uri : uris) {
    TARN_CHECK(CheckWritable(context, spec, uri));
    lineage::NoteCopy(context, source, spec.schema, lineage::EntityOf(uri));
  }
  if (context.dry_run) return Outcome();

  std::vector<FileSet> sets;
  const int64_t share = rows->size() / std::ssize(uris) + 1;
  for (const std::string& uri : uris) {
    const int64_t start = share * std::ssize(sets);
    TARN_CHECK(CopyRows(*rows, start, std::min(start + share, rows->size()),
                        sets.emplace_back(context, spec, uri)));
  }
  JsonArray counts;
  int64_t bytes = 0;
  for (FileSet& files : sets) {
    TARN_CHECK(files.Publish());
    counts.push_back(JsonInteger(files.files()));
    bytes += files.logical_bytes();
  }
  return Outcome{
      .statistics = {{"destinationUriFileCounts", counts}, {"inputBytes", JsonInteger(bytes)}}};
}

Result<Outcome> RunExport(Context& context, const std::map<std::string, Value>& options,
                          const sql::Query& query) {
  Result<Outcome> outcome = Export(context, options, query);
  return outcome.Is(Reason::kInvalid) ? QueryError("{}", outcome.error().message)
                                      : std::move(outcome);
}

}  // namespace tarn::jobs
