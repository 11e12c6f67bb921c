// Window functions with PARTITION BY. Rows go into buckets by their partition, and each bucket is
// sorted alone, in the processor's cache.
#pragma once

#include "duckdb/planner/logical_operator.hpp"

namespace duckdb {
class Binder;
}

namespace tarn::engine {

// Replaces `node`, a window over about this many `rows`, if its calls share their partitions and
// their order, and each is one that engine/duckdb/operators/window_calls.h has.
void UseOwnWindows(duckdb::unique_ptr<duckdb::LogicalOperator>& node, size_t rows,
                   duckdb::Binder& binder);

}  // namespace tarn::engine
