// Puts subtotals (engine/duckdb/subtotals.h) under an aggregate, which then adds those up.
#pragma once

#include <cstddef>

namespace duckdb {
class Binder;
class LogicalAggregate;
}  // namespace duckdb

namespace tarn::engine {

// Subtotals, and the like, pay from about this many rows.
inline constexpr size_t kManyRows = 10'000;

// Changes nothing unless each key and each call allows it, and returns whether they do.
bool AddSubtotals(duckdb::LogicalAggregate& aggregate, duckdb::Binder& binder);

}  // namespace tarn::engine
