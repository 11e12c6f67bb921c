#include "engine/duckdb/join_filter_rule.h"

#include <array>
#include <unordered_map>

#include "duckdb/planner/expression/bound_aggregate_expression.hpp"
#include "duckdb/planner/operator/logical_comparison_join.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "engine/cache/key_filter.h"
#include "engine/duckdb/scan.h"
#include "engine/duckdb/session.h"
#include "engine/duckdb/subtotal_rule.h"

namespace tarn::engine {
namespace {

using duckdb::idx_t;
using duckdb::LogicalOperatorType;
using duckdb::PhysicalType;
using duckdb::Vector;

// The join shows each key to an aggregate that finds the least, and finishes that once it has seen
// them all. This listens in.
struct Listener final : duckdb::FunctionData {
  Listener(duckdb::AggregateFunction original, std::shared_ptr<JoinKeys> gathered)
      : least(std::move(original)), keys(std::move(gathered)) {}

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<Listener>(least, keys);
  }
  bool Equals(const FunctionData& other) const override {
    return keys == other.Cast<Listener>().keys;
  }

  static void Update(Vector inputs[], duckdb::AggregateInputData& data, idx_t arity,
                     duckdb::data_ptr_t state, idx_t rows) {
    const auto& self = data.bind_data->Cast<Listener>();
    self.least.simple_update(inputs, data, arity, state, rows);
    duckdb::UnifiedVectorFormat format;
    inputs[0].ToUnifiedFormat(rows, format);
    const bool wide = inputs[0].GetType().InternalType() == PhysicalType::INT64;
    std::array<int64_t, kZoneRows> values;
    size_t count = 0;
    for (size_t row = 0; row < rows; ++row) {
      const size_t at = format.sel->get_index(row);
      if (!format.validity.RowIsValid(at)) continue;
      values[count++] = wide ? format.GetData<int64_t>()[at] : format.GetData<int32_t>()[at];
    }
    self.keys->Add({values.data(), count});
  }

  static void Finalize(Vector& states, duckdb::AggregateInputData& data, Vector& result,
                       idx_t count, idx_t offset) {
    const auto& self = data.bind_data->Cast<Listener>();
    self.least.finalize(states, data, result, count, offset);
    self.keys->Publish();
  }

  const duckdb::AggregateFunction least;
  const std::shared_ptr<JoinKeys> keys;
};

class JoinFilters {
 public:
  explicit JoinFilters(duckdb::ClientContext& context) : context_(context) {}

  void Visit(duckdb::LogicalOperator& node) {
    // Its joins are built again for each round.
    if (node.type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE) return;
    for (auto& child : node.children) Visit(*child);
    if (node.type == LogicalOperatorType::LOGICAL_GET) {
      auto& scan = node.Cast<duckdb::LogicalGet>();
      if (scan.function.name == kScanFunction) scans_[scan.dynamic_filters.get()] = &scan;
    } else if (node.type == LogicalOperatorType::LOGICAL_COMPARISON_JOIN) {
      auto& join = node.Cast<duckdb::LogicalComparisonJoin>();
      for (size_t i = 0; join.filter_pushdown && i < join.filter_pushdown->join_condition.size();
           ++i) {
        Connect(join, i);
      }
    }
  }

 private:
  void Connect(duckdb::LogicalComparisonJoin& join, size_t index) {
    constexpr size_t kFewestRowsForKey = 4;
    constexpr size_t kBudgetBytesForKey = 1024;
    duckdb::JoinFilterPushdownInfo& routes = *join.filter_pushdown;
    auto& least = routes.min_max_aggregates[2 * index]->Cast<duckdb::BoundAggregateExpression>();
    const PhysicalType type = least.return_type.InternalType();
    if (join.conditions[routes.join_condition[index]].comparison !=
            duckdb::ExpressionType::COMPARE_EQUAL ||
        (type != PhysicalType::INT32 && type != PhysicalType::INT64) ||
        least.bind_info != nullptr) {
      return;
    }
    std::shared_ptr<JoinKeys> keys;
    for (const duckdb::JoinFilterPushdownFilter& route : routes.probe_info) {
      const auto found = scans_.find(route.dynamic_filters.get());
      if (found == scans_.end()) continue;
      duckdb::LogicalGet& scan = *found->second;
      const size_t column = route.columns[index].probe_column_index.column_index;
      const size_t rows = ScanRows(*scan.bind_data);
      if (rows < kManyRows ||
          scan.GetColumnType(scan.GetColumnIds()[column]) != least.return_type) {
        continue;
      }
      if (keys == nullptr) {
        keys = std::make_shared<JoinKeys>(std::min(
            rows / kFewestRowsForKey, Session::Of(context_).memory.limit() / kBudgetBytesForKey));
      }
      FilterScan(*scan.bind_data, column, keys);
    }
    if (keys == nullptr) return;
    least.bind_info = duckdb::make_uniq<Listener>(least.function, std::move(keys));
    least.function.simple_update = Listener::Update;
    least.function.finalize = Listener::Finalize;
  }

  duckdb::ClientContext& context_;
  std::unordered_map<const duckdb::DynamicTableFilterSet*, duckdb::LogicalGet*> scans_;
};

}  // namespace

void AddJoinFilters(duckdb::ClientContext& context, duckdb::LogicalOperator& plan) {
  JoinFilters(context).Visit(plan);
}

}  // namespace tarn::engine
