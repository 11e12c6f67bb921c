// Rows as the REST API sends them: `{"f":[{"v":"7"},{"v":null}]}`.
#pragma once

#include <span>
#include <string>

#include "values/column.h"

namespace tarn::api::bigquery {

enum class TimestampFormat { kSeconds, kMicroseconds, kIso8601 };

// Appends one row of `columns`.
void AppendRow(std::string& out, std::span<const Column> columns, size_t row,
               TimestampFormat timestamps);

}  // namespace tarn::api::bigquery
