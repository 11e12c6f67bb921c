// Newline-delimited JSON and GeoJSON files. See source.h.
#pragma once

#include "formats/source.h"

namespace tarn::formats {

Result<Schema> DetectJsonSchema(const SourceFile& file, const SourceOptions& options,
                                ReadReport& report);
Status ReadJsonLines(const SourceFile& file, const SourceOptions& options, const Schema& schema,
                     ReadReport& report, const BatchSink& sink);

}  // namespace tarn::formats
