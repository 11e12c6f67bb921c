// One column of one piece of a table, in the form that is quickest to filter and to read.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/cache/keys.h"
#include "values/column_source.h"

namespace tarn::engine {

// What is known of kZoneRows rows.
struct Zone {
  // Bounds on the keys of the rows that are not NULL. In plain text, the rows that hold the least
  // and the greatest value.
  int64_t low;
  int64_t high;
  bool has_null;
  bool has_value;
};

// Immutable.
struct ScanColumn {
  enum class Form {
    kPlain,       // `values` has every row; its keys, if it has any, are the values
    kOffsets,     // a row is `base + step * key`; `values` gives only the type and the NULLs
    kDictionary,  // a row is `values[key]`, and NULL is an entry like any other
  };

  Form form = Form::kPlain;
  size_t rows = 0;
  Column values;
  Keys keys;
  int64_t base = 0;
  int64_t step = 1;
  std::vector<Zone> zones;  // empty where they would not pay
  uint64_t id = 0;          // no two columns share one
  std::unique_ptr<char[]> codes;
  size_t bytes = 0;

  // The zone that starts at `row`, or what holds for any zone if there are none.
  Zone ZoneAt(size_t row) const;
};

using ScanColumnPtr = std::shared_ptr<const ScanColumn>;

// For a column that will be read many times: packs it and finds its zones.
ScanColumn PackColumn(DecodedColumn decoded);
// For a column that will be read once.
ScanColumn WrapColumn(DecodedColumn decoded);
ScanColumn ConstantColumn(const Value& value, size_t rows);
// The INT64s from `first` on.
ScanColumn CountingColumn(int64_t first, size_t rows);

// True for the types whose values have keys: BOOL, INT64, FLOAT64, NUMERIC and the times.
bool HasKeys(TypeKind kind);
// The key of such a value, which is not NULL.
Int128 KeyOf(Cell cell);

}  // namespace tarn::engine
