// Errors on their way through DuckDB, which reports by exceptions that hold only text.
#pragma once

#include <utility>

#include "base/result.h"

namespace duckdb {
class ErrorData;
}

namespace tarn::engine {

// Throws `error` from a callback of DuckDB's. Translate gives it back unchanged.
[[noreturn]] void Raise(const Error& error);

inline void OrRaise(const Status& status) {
  if (!status.ok()) [[unlikely]]
    Raise(status.error());
}

template <typename T>
T OrRaise(Result<T> result) {
  OrRaise(result.status());
  return *std::move(result);
}

// `error` in BigQuery's words. One that Tarn does not expect is logged, and becomes an internal
// error that holds none of its text.
Error Translate(const duckdb::ErrorData& error);

// True if TARN_LOG_SQL=1: developers want the lowered SQL and DuckDB's own errors logged.
bool LogsSql();

}  // namespace tarn::engine
