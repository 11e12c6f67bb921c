#include "formats/source.h"

#include "formats/avro/avro.h"
#include "formats/column_names.h"
#include "formats/convert.h"
#include "formats/text/csv.h"
#include "formats/text/json_lines.h"

namespace tarn::formats {
namespace {

constexpr std::string_view kReadError = "Error while reading data, error message: ";

// Turns the batches of a self-describing file, whose columns are `in_file`, into `schema`'s.
Result<BatchSink> Adapter(const Schema& in_file, const Schema& schema, const SourceOptions& options,
                          ReadReport& report, const BatchSink& sink) {
  const Status known =
      options.ignore_unknown_values ? Ok() : CheckAllKnown(in_file, schema, options);
  if (!known.ok())
    return Invalid("{} Set ignoreUnknownValues to leave it out.", known.error().message);
  std::vector<std::optional<size_t>> sources;
  for (const Field& field : schema) sources.push_back(FindSourceColumn(in_file, field, options));
  return BatchSink([&, sources](const Batch& read) -> Status {
    Batch batch{.rows = read.rows};
    for (size_t i = 0; i < schema.size(); ++i) {
      Result<Column> column = sources[i] ? Convert(read.columns[*sources[i]], schema[i].type)
                                         : AbsentColumn(schema[i].type, read.rows);
      if (!column.ok()) return Invalid("Field {}: {}", schema[i].name, column.error().message);
      batch.columns.push_back(*std::move(column));
    }
    report.rows += static_cast<int64_t>(batch.rows);
    return sink(std::move(batch));
  });
}

bool HasTimes(const Schema& schema) {
  using enum TypeKind;
  for (const Field& field : schema) {
    for (const TypeKind kind : {kDate, kTime, kDatetime, kTimestamp}) {
      if (field.type.Contains(kind)) return true;
    }
  }
  return false;
}

Status Read(const SourceFile& file, const SourceOptions& options, const Schema& schema,
            ReadReport& report, const BatchSink& sink) {
  if (options.format == FileFormat::kCsv) return ReadCsv(file, options, schema, report, sink);
  if (options.format == FileFormat::kJson)
    return ReadJsonLines(file, options, schema, report, sink);
  SchemaOptions exact = SchemaOptions::Exact();
  if (options.format == FileFormat::kAvro) {
    exact.avro_logical_types = options.schema.avro_logical_types || HasTimes(schema);
    TARN_TRY(const Schema in_file, DescribeAvro(*file.bytes, exact));
    TARN_TRY(const BatchSink adapter, Adapter(in_file, schema, options, report, sink));
    return ReadAvro(*file.bytes, exact, adapter);
  }
  TARN_TRY(const auto columnar, OpenColumnar(file, options.format));
  TARN_TRY(const Schema in_file, columnar->Describe(exact));
  TARN_TRY(const BatchSink adapter, Adapter(in_file, schema, options, report, sink));
  return columnar->Scan(adapter);
}

Result<Schema> Detect(const SourceFile& file, const SourceOptions& options, const Schema& known,
                      ReadReport& report) {
  if (options.format == FileFormat::kCsv) return DetectCsvSchema(file, options, known, report);
  if (options.format == FileFormat::kJson) return DetectJsonSchema(file, options, report);
  if (options.format == FileFormat::kAvro) return DescribeAvro(*file.bytes, options.schema);
  TARN_TRY(const auto columnar, OpenColumnar(file, options.format));
  TARN_TRY(Schema schema, columnar->Describe(options.schema));
  for (Field& field : schema) field.name = ColumnName(field.name, options, &report);
  return schema;
}

}  // namespace

Result<Schema> DetectSchema(const SourceFile& file, const SourceOptions& options,
                            const Schema& known, ReadReport& report) {
  Result<Schema> schema = Detect(file, options, known, report);
  return schema.ok() ? std::move(schema) : ReadError(file, schema.error());
}

Status ReadSource(const SourceFile& file, const SourceOptions& options, const Schema& schema,
                  ReadReport& report, const BatchSink& sink) {
  Status taken;
  const Status read = Read(file, options, schema, report,
                           [&](Batch batch) { return taken = sink(std::move(batch)); });
  return read.ok() || !taken.ok() ? taken : ReadError(file, read.error());
}

Result<std::shared_ptr<ColumnarFile>> OpenColumnar(const SourceFile& file, FileFormat format) {
  TARN_TRY(const ArrowModule* arrow, ArrowModule::Load());
  const bool is_orc = format == FileFormat::kOrc;
  auto opened = is_orc ? arrow->OpenOrc(file.bytes) : arrow->OpenParquet(file.bytes);
  if (!opened.Is(Reason::kInvalid)) return opened;
  return Invalid("Input file is not in {} format: {}", is_orc ? "ORC" : "Parquet",
                 opened.error().message);
}

std::optional<size_t> FindSourceColumn(const Schema& in_file, const Field& field,
                                       const SourceOptions& options) {
  if (const auto index = FindField(in_file, field.name)) return index;
  for (size_t i = 0; i < in_file.size(); ++i) {
    if (EqualsIgnoreCase(ColumnName(in_file[i].name, options), field.name)) return i;
  }
  return std::nullopt;
}

Status CheckAllKnown(const Schema& in_file, const Schema& wanted, const SourceOptions& options,
                     const std::string& path) {
  std::vector<const Field*> targets(in_file.size());
  for (const Field& field : wanted) {
    if (const auto index = FindSourceColumn(in_file, field, options)) targets[*index] = &field;
  }
  for (size_t i = 0; i < in_file.size(); ++i) {
    const Field& field = in_file[i];
    if (targets[i] == nullptr) {
      return Invalid("The field {}{} is not in the schema.", path, field.name);
    }
    if (field.type.kind() != targets[i]->type.kind() || targets[i]->fields.empty()) continue;
    TARN_CHECK(CheckAllKnown(field.fields, targets[i]->fields, options, path + field.name + "."));
  }
  return Ok();
}

Error ReadError(const SourceFile& file, Error error) {
  if (error.reason != Reason::kInvalid && error.reason != Reason::kInvalidQuery) return error;
  return Invalid("{}{}{}{}", kReadError, Printable(error.message, SIZE_MAX),
                 file.name.empty() ? "" : " File: ", file.name);
}

}  // namespace tarn::formats
