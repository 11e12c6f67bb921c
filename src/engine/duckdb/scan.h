// tarn_scan, the table function through which DuckDB reads every table.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "values/column_source.h"

namespace duckdb {
class ExtensionLoader;
struct FunctionData;
}  // namespace duckdb

namespace tarn::engine {

class JoinKeys;

inline constexpr const char* kScanFunction = "tarn_scan";

void RegisterScan(duckdb::ExtensionLoader& loader);

// Tells the scan with this bind data that a top-N on its `column` is all that reads it, so that it
// had best start where the least, or the greatest, values are.
void ScanFromExtreme(duckdb::FunctionData& bind_data, size_t column, bool greatest);

// Tells it to drop the rows in which the column at `position`, among those that it reads, is none
// of `keys`. It need not drop them all.
void FilterScan(duckdb::FunctionData& bind_data, size_t position,
                std::shared_ptr<const JoinKeys> keys);

// Its rows, before any filter.
size_t ScanRows(const duckdb::FunctionData& bind_data);
// The number of NULLs in its `column` and, unless they are NULL, the least and the greatest of the
// other values. Nothing if it would have to be read to tell.
std::optional<ColumnStatistics> ExactStatistics(const duckdb::FunctionData& bind_data,
                                                size_t column);

struct ScanReport {
  std::string table;
  int64_t rows_read = 0;
};

// What the scan with this bind data has done. Empty for any other table function.
ScanReport ReportScan(const duckdb::FunctionData* bind_data);

}  // namespace tarn::engine
