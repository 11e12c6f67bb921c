// What a scan's filters ask of one of its columns.
#pragma once

#include <string>
#include <vector>

#include "duckdb/execution/expression_executor.hpp"
#include "engine/cache/scan_column.h"

namespace duckdb {
class ConstantFilter;
struct DynamicFilterData;
class TableFilter;
}  // namespace duckdb

namespace tarn::engine {

// Comparisons with constants run on a column's keys. On a dictionary, any filter runs once for each
// entry. What is left runs as an expression, on the rows that the rest have kept. For one thread.
class ColumnFilter {
 public:
  enum class Verdict { kNone, kSome, kAll };

  ColumnFilter(duckdb::ClientContext& context, const duckdb::TableFilter& filter, const Type& type);

  // False if no row of a piece with these statistics passes.
  bool MayPass(const ColumnStatistics& statistics);

  // The calls below are about `column`, which must outlive them.
  void Open(const ScanColumn& column);
  // Which rows of the zone that starts at `row` pass, expression aside.
  Verdict Judge(size_t row);
  // After kSome: clears `keep[i]` unless row `zone.begin + i` passes, expression aside.
  void Apply(Rows zone, uint8_t* keep) const;
  // What rows must pass besides, over a chunk that holds the column alone; or nullptr.
  duckdb::ExpressionExecutor* expression();

 private:
  // Inclusive bounds, and values of which the column has to equal one.
  template <typename T>
  struct Wanted {
    std::optional<T> low;
    std::optional<T> high;
    std::vector<T> among;  // sorted; empty if any value will do

    template <typename U>
    bool Overlaps(const U& least, const U& greatest) const;
  };

  // Conditions that must all hold.
  struct Conjunction {
    std::vector<duckdb::unique_ptr<duckdb::Expression>> terms;
    std::optional<duckdb::ExpressionExecutor> executor;
  };

  void Add(const duckdb::TableFilter& filter, bool required);
  bool Tighten(const duckdb::ConstantFilter& comparison);
  void FollowMovingBounds();
  duckdb::ExpressionExecutor* Executor(Conjunction& conjunction);
  void FilterDictionary();
  Verdict JudgeKeys(const Zone& zone);

  duckdb::ClientContext& context_;
  const Type type_;
  const duckdb::LogicalType engine_type_;
  // Rows outside these, and NULLs if `needs_value_`, do not pass.
  Wanted<Int128> keys_;
  Wanted<std::string> texts_;
  bool needs_value_ = false;
  // Those of a top-N, which tighten as it runs.
  std::vector<duckdb::DynamicFilterData*> moving_bounds_;
  Conjunction all_terms_;
  Conjunction terms_beyond_keys_;

  const ScanColumn* column_ = nullptr;
  uint64_t dictionary_id_ = 0;
  std::vector<uint8_t> entry_passes_;
  std::vector<uint32_t> passes_before_;  // of each entry
  // What Judge found for Apply.
  std::optional<std::pair<int64_t, int64_t>> key_range_;
  bool drops_nulls_ = false;
};

}  // namespace tarn::engine
