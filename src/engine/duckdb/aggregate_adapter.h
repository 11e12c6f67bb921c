// tarn_aggregate(slot, ...): an AggregateKernel as a DuckDB aggregate and window function.
#pragma once

namespace duckdb {
class AggregateFunction;
class ExtensionLoader;
}  // namespace duckdb

namespace tarn::engine {

struct CallSlot;

void RegisterAggregateAdapter(duckdb::ExtensionLoader& loader);

// The slot of a bound tarn_aggregate, or nullptr for any other function.
const CallSlot* FindAggregateSlot(const duckdb::AggregateFunction& function);

}  // namespace tarn::engine
