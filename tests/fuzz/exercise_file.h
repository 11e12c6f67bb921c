// Reads arbitrary bytes as a load with autodetection does.
#pragma once

#include "formats/source.h"

namespace tarn::fuzz {

inline Status ExerciseFile(formats::FileFormat format, bool lenient, std::string bytes) {
  const formats::SourceFile file{"", MakeMemoryFile(std::move(bytes))};
  const formats::SourceOptions options{
      .format = format, .autodetect = true, .max_bad_records = 3, .values = {.lenient = lenient}};
  formats::ReadReport report;
  TARN_TRY(const Schema schema, formats::DetectSchema(file, options, {}, report));
  return formats::ReadSource(file, options, schema, report, [](const Batch& batch) {
    for (const Column& column : batch.columns)
      TARN_ASSERT(column.size == batch.rows && LogicalBytes(column) >= 0);
    return Ok();
  });
}

}  // namespace tarn::fuzz
