// A plan that has run, as the stages that users see.
#pragma once

#include <vector>

#include "engine/engine.h"

namespace duckdb {
class ClientContext;
class PhysicalOperator;
}  // namespace duckdb

namespace tarn::engine {

// Makes the context's next query count the rows and the time of each operator.
void MeasureStages(duckdb::ClientContext& context);

// The last stage is the output. Call it after the last task and before the query ends.
std::vector<Stage> DescribeStages(duckdb::ClientContext& context,
                                  const duckdb::PhysicalOperator& plan);

}  // namespace tarn::engine
