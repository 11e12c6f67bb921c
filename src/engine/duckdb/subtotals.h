// An operator that spares DuckDB's aggregate most of its rows. Each thread adds up the rows of
// equal keys as far as a SubtotalTable will, and passes the others on as subtotals of one row.
#pragma once

#include <vector>

#include "duckdb/planner/logical_operator.hpp"
#include "engine/subtotal_table.h"

namespace tarn::engine {

struct SubtotalSpec {
  struct Output {
    enum class Kind { kKey, kValue, kCount, kRowCount } kind;
    size_t index;  // of the key or the measure
  };

  // The input has the keys, and then a column for each measure.
  size_t keys = 0;
  std::vector<Measure> measures;
  // A key or a value has the type of its input, and a count is a BIGINT.
  std::vector<Output> outputs;
};

bool CanBeSubtotalKey(const duckdb::LogicalType& type);

// Its outputs are the columns of the table `table_index`.
duckdb::unique_ptr<duckdb::LogicalOperator> MakeSubtotals(
    SubtotalSpec spec, size_t table_index, duckdb::unique_ptr<duckdb::LogicalOperator> input);

}  // namespace tarn::engine
