#include "engine/duckdb/stages.h"

#include "duckdb/execution/operator/scan/physical_table_scan.hpp"
#include "duckdb/main/client_context.hpp"
#include "duckdb/main/query_profiler.hpp"
#include "engine/duckdb/operators/replacement.h"
#include "engine/duckdb/scan.h"

namespace tarn::engine {
namespace {

using duckdb::MetricsType;
using duckdb::PhysicalOperator;

// nullptr for an operator that is part of the stage before it.
const char* StageName(const PhysicalOperator& node) {
  using enum duckdb::PhysicalOperatorType;
  switch (node.type) {
    case ORDER_BY:
    case TOP_N:
      return "Sort";
    case WINDOW:
      return "Analytic";
    case UNGROUPED_AGGREGATE:
    case HASH_GROUP_BY:
    case PERFECT_HASH_GROUP_BY:
    case PARTITIONED_AGGREGATE:
      return "Aggregate";
    case EXTENSION: {
      const auto* own = dynamic_cast<const BlockingOperator*>(&node);
      return own == nullptr ? nullptr : own->stage();
    }
    case UNION:
      return "Union";
    case CTE:
    case RECURSIVE_CTE:
      return "Compute";
    default:
      if (node.GetChildren().empty()) return "Input";
      return node.GetChildren().size() > 1 ? "Join" : nullptr;
  }
}

class StageList {
 public:
  explicit StageList(const duckdb::QueryProfiler::TreeMap& measured) : measured_(measured) {}

  // Returns the index of the stage that gives the rows of `node`.
  size_t Add(const PhysicalOperator& node) {
    std::vector<size_t> inputs;
    for (const PhysicalOperator& child : node.GetChildren()) inputs.push_back(Add(child));
    const char* name = StageName(node);
    const size_t index = name == nullptr ? inputs[0] : Start(name, std::move(inputs));
    Stage& stage = stages_[index];
    if (node.type == duckdb::PhysicalOperatorType::TABLE_SCAN) {
      ScanReport report = ReportScan(node.Cast<duckdb::PhysicalTableScan>().bind_data.get());
      stage.table = std::move(report.table);
      stage.rows_read = report.rows_read;
    }
    if (const auto found = measured_.find(node); found != measured_.end()) {
      const duckdb::ProfilingInfo& info = found->second.get().GetProfilingInfo();
      const double seconds = info.metrics.at(MetricsType::OPERATOR_TIMING).GetValue<double>();
      stage.cpu_time += static_cast<Micros>(seconds * kSecond);
      stage.rows_written =
          node.type == duckdb::PhysicalOperatorType::UNION
              ? stage.rows_read
              : info.metrics.at(MetricsType::OPERATOR_CARDINALITY).GetValue<int64_t>();
    }
    return index;
  }

  std::vector<Stage> Finish(size_t last) && {
    Stage& output = stages_[Start("Output", {last})];
    output.rows_written = output.rows_read;
    return std::move(stages_);
  }

 private:
  size_t Start(const char* name, std::vector<size_t> inputs) {
    Stage stage{.name = name, .inputs = std::move(inputs)};
    for (const size_t input : stage.inputs) stage.rows_read += stages_[input].rows_written;
    stages_.push_back(std::move(stage));
    return stages_.size() - 1;
  }

  const duckdb::QueryProfiler::TreeMap& measured_;
  std::vector<Stage> stages_;
};

}  // namespace

void MeasureStages(duckdb::ClientContext& context) {
  duckdb::ClientConfig& config = context.config;
  // A query that failed while it was planned leaves the profiler running.
  duckdb::QueryProfiler::Get(context).Reset();
  if (std::exchange(config.enable_profiler, true)) return;
  config.emit_profiler_output = false;
  config.profiling_coverage = duckdb::ProfilingCoverage::ALL;
  config.profiler_settings = {MetricsType::OPERATOR_TIMING, MetricsType::OPERATOR_CARDINALITY};
}

std::vector<Stage> DescribeStages(duckdb::ClientContext& context, const PhysicalOperator& plan) {
  StageList list(duckdb::QueryProfiler::Get(context).GetTreeMap());
  const size_t last = list.Add(plan);
  return std::move(list).Finish(last);
}

}  // namespace tarn::engine
