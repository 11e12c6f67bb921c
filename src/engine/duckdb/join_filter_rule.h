// Lets a hash join tell the scans that probe it which integer keys it has.
#pragma once

namespace duckdb {
class ClientContext;
class LogicalOperator;
}  // namespace duckdb

namespace tarn::engine {

// It follows the routes that DuckDB has found for the least and the greatest key, so those that
// are wrong must be gone from `plan` by now.
void AddJoinFilters(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

}  // namespace tarn::engine
