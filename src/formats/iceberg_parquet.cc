#include "formats/iceberg_parquet.h"

#include "base/system.h"

namespace tarn::formats {

Result<std::unique_ptr<BatchWriter>> WriteIcebergParquet(const Schema& schema,
                                                         std::span<const int32_t> ids,
                                                         ByteSink sink) {
  static const Result<void*> kEntry = LoadModuleSymbol("arrow", "kTarnWriteIcebergParquet");
  TARN_CHECK(kEntry.status());
  return (*static_cast<const IcebergParquetEntry*>(*kEntry))(schema, ids, std::move(sink));
}

}  // namespace tarn::formats
