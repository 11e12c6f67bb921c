// CSV files. See source.h.
#pragma once

#include "formats/source.h"

namespace tarn::formats {

Result<Schema> DetectCsvSchema(const SourceFile& file, const SourceOptions& options,
                               const Schema& known, ReadReport& report);
Status ReadCsv(const SourceFile& file, const SourceOptions& options, const Schema& schema,
               ReadReport& report, const BatchSink& sink);

}  // namespace tarn::formats
