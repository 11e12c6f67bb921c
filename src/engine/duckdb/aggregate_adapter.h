// tarn_aggregate(slot, ...): an AggregateKernel as a DuckDB aggregate and window function.
#pragma once

namespace duckdb {
class ExtensionLoader;
}

namespace tarn::engine {

void RegisterAggregateAdapter(duckdb::ExtensionLoader& loader);

}  // namespace tarn::engine
