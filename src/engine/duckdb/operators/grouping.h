// GROUP BY, and aggregates of distinct values, in hash tables that fit the processor's cache.
//
// Each thread adds its rows up in a table of its own, and empties that into buckets whenever it
// has grown and keys do not come back. Each bucket is then added up alone. A DISTINCT call has a
// table of its own, keyed by its arguments too, whose buckets feed the main one.
#pragma once

#include "duckdb/planner/logical_operator.hpp"

namespace duckdb {
class Binder;
}

namespace tarn::engine {

// Replaces `node`, an aggregate of about this many `rows`, if each key and each call allows it.
void UseOwnGrouping(duckdb::unique_ptr<duckdb::LogicalOperator>& node, size_t rows,
                    duckdb::Binder& binder);

}  // namespace tarn::engine
