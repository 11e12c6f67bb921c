// How Tarn's functions, while DuckDB binds them, find the slots of the query at hand.
#pragma once

#include "engine/lowering/lower.h"

namespace duckdb {
class ClientContext;
class Expression;
}  // namespace duckdb

namespace tarn::engine {

// The query that `context` is running. It outlives all that DuckDB makes for the query.
const Lowered& CurrentQuery(duckdb::ClientContext& context);

// The slot of the current query that `slot`, the first argument of a tarn_* function, names.
const CallSlot& FindCallSlot(duckdb::ClientContext& context, const duckdb::Expression& slot);

}  // namespace tarn::engine
