#include "engine/duckdb/plan_rules.h"

#include <algorithm>
#include <unordered_set>

#include "duckdb/main/config.hpp"
#include "duckdb/optimizer/optimizer_extension.hpp"
#include "duckdb/planner/operator/logical_comparison_join.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "duckdb/planner/operator/logical_top_n.hpp"

namespace tarn::engine {
namespace {

using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;

// DuckDB passes the filters that a join or a top-N finds while it runs down through a LIMIT, which
// then keeps the wrong rows. This takes them back.
class LimitGuard {
 public:
  // Returns whether `node` is or holds a limit.
  bool Visit(LogicalOperator& node) {
    const size_t first_scan = scans_.size();
    bool holds_limit = false;
    for (auto& child : node.children) holds_limit |= Visit(*child);
    switch (node.type) {
      case LogicalOperatorType::LOGICAL_GET:
        scans_.push_back(node.Cast<duckdb::LogicalGet>().dynamic_filters.get());
        return holds_limit;
      case LogicalOperatorType::LOGICAL_COMPARISON_JOIN:
        if (auto& pushdown = node.Cast<duckdb::LogicalComparisonJoin>().filter_pushdown) {
          std::erase_if(pushdown->probe_info, [&](const auto& target) {
            return limited_.contains(target.dynamic_filters.get());
          });
        }
        return holds_limit;
      case LogicalOperatorType::LOGICAL_TOP_N:
        if (holds_limit) node.Cast<duckdb::LogicalTopN>().dynamic_filter = nullptr;
        [[fallthrough]];
      case LogicalOperatorType::LOGICAL_LIMIT:
        limited_.insert(scans_.begin() + static_cast<ptrdiff_t>(first_scan), scans_.end());
        scans_.resize(first_scan);
        return true;
      default:
        return holds_limit;
    }
  }

 private:
  // The scans visited so far, by their sets of filters: those under no limit yet, and the others.
  std::vector<const duckdb::DynamicTableFilterSet*> scans_;
  std::unordered_set<const duckdb::DynamicTableFilterSet*> limited_;
};

void Improve(duckdb::OptimizerExtensionInput& /*input*/,
             duckdb::unique_ptr<LogicalOperator>& plan) {
  LimitGuard().Visit(*plan);
}

}  // namespace

void RegisterPlanRules(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension rules;
  rules.optimize_function = Improve;
  config.optimizer_extensions.push_back(rules);
}

}  // namespace tarn::engine
