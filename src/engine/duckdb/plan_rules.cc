#include "engine/duckdb/plan_rules.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "duckdb/main/config.hpp"
#include "duckdb/optimizer/optimizer.hpp"
#include "duckdb/optimizer/optimizer_extension.hpp"
#include "duckdb/planner/expression/bound_columnref_expression.hpp"
#include "duckdb/planner/filter/constant_filter.hpp"
#include "duckdb/planner/filter/dynamic_filter.hpp"
#include "duckdb/planner/filter/optional_filter.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "duckdb/planner/operator/logical_comparison_join.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "duckdb/planner/operator/logical_top_n.hpp"
#include "engine/duckdb/scan.h"
#include "engine/duckdb/subtotal_rule.h"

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

// The column of a scan that `key` is, if only projections and filters lie between.
std::optional<std::pair<duckdb::LogicalGet*, duckdb::ColumnIndex>> FindScanned(
    const duckdb::Expression& key, LogicalOperator& node) {
  if (key.GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
  const size_t column = key.Cast<duckdb::BoundColumnRefExpression>().binding.column_index;
  switch (node.type) {
    case LogicalOperatorType::LOGICAL_FILTER:
      return FindScanned(key, *node.children[0]);
    case LogicalOperatorType::LOGICAL_PROJECTION:
      return FindScanned(*node.expressions[column], *node.children[0]);
    case LogicalOperatorType::LOGICAL_GET: {
      auto& scan = node.Cast<duckdb::LogicalGet>();
      if (scan.function.name != kScanFunction) return std::nullopt;
      return std::pair(&scan, scan.GetColumnIds()[column]);
    }
    default:
      return std::nullopt;
  }
}

// A top-N tells the scan which rows can no longer make it. DuckDB arranges that only for integers
// and text with NULLs last; this adds FLOAT64, and NULLs first where there are none.
void BoundScanByTopN(duckdb::ClientContext& context, duckdb::LogicalTopN& top) {
  using duckdb::ExpressionType;
  const duckdb::BoundOrderByNode& order = top.orders[0];
  const duckdb::LogicalType& type = order.expression->return_type;
  const auto scanned = FindScanned(*order.expression, *top.children[0]);
  if (!scanned) return;
  const auto& [scan, column] = *scanned;
  const bool descending = order.type == duckdb::OrderType::DESCENDING;
  ScanFromExtreme(*scan->bind_data, column.GetPrimaryIndex(), descending);
  if (top.dynamic_filter != nullptr || !type.IsNumeric()) return;
  if (order.null_order == duckdb::OrderByNullType::NULLS_FIRST) {
    const auto statistics =
        scan->function.statistics(context, scan->bind_data.get(), column.GetPrimaryIndex());
    if (statistics == nullptr || statistics->CanHaveNull()) return;
  }
  top.dynamic_filter = duckdb::make_shared_ptr<duckdb::DynamicFilterData>();
  top.dynamic_filter->filter = duckdb::make_uniq<duckdb::ConstantFilter>(
      descending ? ExpressionType::COMPARE_GREATERTHANOREQUALTO
                 : ExpressionType::COMPARE_LESSTHANOREQUALTO,
      duckdb::Value::MinimumValue(type));
  scan->table_filters.PushFilter(column,
                                 duckdb::make_uniq<duckdb::OptionalFilter>(
                                     duckdb::make_uniq<duckdb::DynamicFilter>(top.dynamic_filter)));
}

// Applies the rules that pay only on many rows. Returns the most rows that a scan in `node` has.
size_t SpeedUp(duckdb::OptimizerExtensionInput& input, LogicalOperator& node) {
  size_t rows = 0;
  if (node.type == LogicalOperatorType::LOGICAL_GET) {
    const auto& scan = node.Cast<duckdb::LogicalGet>();
    if (scan.function.name != kScanFunction) return 0;
    return scan.function.cardinality(input.context, scan.bind_data.get())->estimated_cardinality;
  }
  for (auto& child : node.children) rows = std::max(rows, SpeedUp(input, *child));
  if (rows < kManyRows) return rows;
  if (node.type == LogicalOperatorType::LOGICAL_TOP_N) {
    BoundScanByTopN(input.context, node.Cast<duckdb::LogicalTopN>());
  } else if (node.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) {
    AddSubtotals(node.Cast<duckdb::LogicalAggregate>(), input.optimizer.binder);
  }
  return rows;
}

void Improve(duckdb::OptimizerExtensionInput& input, duckdb::unique_ptr<LogicalOperator>& plan) {
  LimitGuard().Visit(*plan);
  SpeedUp(input, *plan);
}

}  // namespace

void RegisterPlanRules(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension rules;
  rules.optimize_function = Improve;
  config.optimizer_extensions.push_back(rules);
}

}  // namespace tarn::engine
