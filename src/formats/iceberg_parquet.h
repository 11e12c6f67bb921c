// Parquet as Iceberg's readers expect it. The code is in the Arrow module.
#pragma once

#include <memory>
#include <span>

#include "formats/file_options.h"
#include "values/schema.h"

namespace tarn::formats {

// `ids` has a field id for each column, STRUCT field and ARRAY element, each before its parts.
// Only columns can be required. JSON and GEOGRAPHY are text. Requires no INTERVAL or RANGE.
Result<std::unique_ptr<BatchWriter>> WriteIcebergParquet(const Schema& schema,
                                                         std::span<const int32_t> ids,
                                                         ByteSink sink);

// The module exports one of these as `kTarnWriteIcebergParquet`.
using IcebergParquetEntry = decltype(&WriteIcebergParquet);

}  // namespace tarn::formats
