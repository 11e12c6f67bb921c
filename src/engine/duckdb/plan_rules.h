// Tarn's own changes to the plans that DuckDB's optimizer makes.
#pragma once

namespace duckdb {
struct DBConfig;
}

namespace tarn::engine {

void RegisterPlanRules(duckdb::DBConfig& config);

}  // namespace tarn::engine
