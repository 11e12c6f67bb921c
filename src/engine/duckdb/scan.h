// tarn_scan, the table function through which DuckDB reads every table.
#pragma once

#include <cstdint>
#include <string>

namespace duckdb {
class ExtensionLoader;
struct FunctionData;
}  // namespace duckdb

namespace tarn::engine {

inline constexpr const char* kScanFunction = "tarn_scan";

void RegisterScan(duckdb::ExtensionLoader& loader);

// Tells the scan with this bind data that a top-N on its `column` is all that reads it, so that it
// had best start where the least, or the greatest, values are.
void ScanFromExtreme(duckdb::FunctionData& bind_data, size_t column, bool greatest);

struct ScanReport {
  std::string table;
  int64_t rows_read = 0;
};

// What the scan with this bind data has done. Empty for any other table function.
ScanReport ReportScan(const duckdb::FunctionData* bind_data);

}  // namespace tarn::engine
