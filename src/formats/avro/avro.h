// Avro container files, and the bare rows that the Storage Read API sends.
#pragma once

#include <memory>
#include <string>

#include "base/file_system.h"
#include "formats/file_options.h"
#include "values/schema.h"

namespace tarn::formats {

// Malformed files are `invalid`. ReadAvro's columns are those that DescribeAvro gives.
Result<Schema> DescribeAvro(const ReadableFile& file, const SchemaOptions& options);
Status ReadAvro(const ReadableFile& file, const SchemaOptions& options, const BatchSink& sink);

// How types and names are written. A type that is not logical is text.
struct AvroForm {
  bool logical_timestamps = true;
  bool logical_dates = true;  // DATE, TIME and DATETIME
  // As the Read API has them: RANGE as a record, and any name as a `displayName` beside a stand-in.
  bool ranges = false;
  bool display_names = false;
};

// The JSON text of the Avro schema. `invalid` if a name is not one that Avro allows.
Result<std::string> AvroSchema(const Schema& schema, AvroForm form);
// Appends one row, encoded under that schema.
Status AppendAvroRow(std::string& out, const Schema& schema, AvroForm form, const Batch& batch,
                     size_t row);

// `codec` is kNone, kDeflate or kSnappy.
Result<std::unique_ptr<BatchWriter>> WriteAvro(Schema schema, AvroForm form, Codec codec,
                                               ByteSink sink);

// Further entries of a file's header.
using AvroMetadata = std::vector<std::pair<std::string, std::string>>;
// An uncompressed file of `count` records that are already encoded under `schema`, its JSON text.
std::string EncodeAvroFile(std::string_view schema, AvroMetadata metadata, int64_t count,
                           std::string_view records);

inline constexpr std::string_view kAvroMagic = "Obj\1";
inline constexpr size_t kAvroSyncBytes = 16;

}  // namespace tarn::formats
