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

struct ScanReport {
  std::string table;
  int64_t rows_read = 0;
};

// What the scan with this bind data has done. Empty for any other table function.
ScanReport ReportScan(const duckdb::FunctionData* bind_data);

}  // namespace tarn::engine
