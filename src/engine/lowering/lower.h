// The typed tree as DuckDB SQL. A pure function, with no DuckDB header behind it.
//
// The text holds generated names and numbers only. All else is in a numbered slot, which these
// functions of the engine look up when the text is bound:
//   tarn_scan(slot)             a table with columns c0, c1...: the scan's fields
//   tarn_constant(slot)         a value, folded at once so that filters on it push down
//   tarn_call(slot, ...)        a kernel; may throw. tarn_volatile_call is never folded or shared
//   tarn_aggregate(slot, ...)   an aggregate kernel
// A kernel sees its arguments as `argument_types` and must be given their engine types:
//   BOOL BOOLEAN; INT64, TIME, DATETIME and TIMESTAMP BIGINT; DATE INTEGER; FLOAT64 DOUBLE;
//   NUMERIC DECIMAL(38,9); STRING and JSON VARCHAR; BYTES, BIGNUMERIC and GEOGRAPHY BLOB;
//   INTERVAL INTERVAL; RANGE HUGEINT; ARRAY a LIST; STRUCT a STRUCT with fields f0, f1..., and
//   with one BOOLEAN field f0 if it has none.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/scan_table.h"
#include "sql/tree.h"

namespace tarn::engine {

struct ScanSlot {
  std::shared_ptr<const plan::ScanTable> table;
  std::vector<size_t> fields;  // may be empty: c0 is then a BOOLEAN that nothing reads
  // Under a barrier filter: the scan gives the optimizer no statistics.
  bool opaque = false;
};

struct CallSlot {
  Kernel kernel = nullptr;
  const AggregateKernel* aggregate = nullptr;
  std::vector<Type> argument_types;
  Type result_type;
  bool safe = false;
  std::shared_ptr<const void> bound;
};

struct Lowered {
  std::string sql;  // one SELECT, whose columns are the relation's, in their engine types
  std::vector<ScanSlot> scans;
  std::vector<Value> constants;
  std::vector<CallSlot> calls;
};

Result<Lowered> Lower(const sql::RelationPtr& relation);

}  // namespace tarn::engine
