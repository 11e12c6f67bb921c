// Rows at rest, as the engine's scan sees them: a segment, a row group of an external file, or
// a batch in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "values/column.h"
#include "values/schema.h"
#include "values/value.h"

namespace tarn {

struct DecodedColumn {
  // A value for each row or, with `codes`, the dictionary that they index. NULL is then an entry.
  Column values;
  std::optional<std::vector<uint32_t>> codes;

  // A value for each row, however it was coded.
  Column Flat() const { return codes ? values.Take(*codes) : values; }
};

// Bounds that hold for every row of a source, deleted rows included.
struct ColumnStatistics {
  int64_t null_count = 0;
  int64_t logical_bytes = 0;
  // In Compare's order, so NaN is the least FLOAT64. NULL when all rows are, or when not kept
  // (nested types, JSON, GEOGRAPHY, long text).
  Value min;
  Value max;
  // `logical_bytes` for each of the type's leaves, if it has several and they are known.
  std::vector<int64_t> leaf_bytes;
};

// The fields, at all depths and through arrays, that are not STRUCTs; 1 for any other type.
size_t CountLeaves(const Type& type);

// An immutable run of rows whose columns can be read one at a time. Thread-safe.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  virtual size_t rows() const = 0;
  // Equal for two sources only if they give equal columns for a field of equal id, name and type.
  // Empty if decoded columns should not be cached.
  virtual std::string_view cache_key() const = 0;
  // The column, as exactly `field.type`, owning its buffers. All NULL if the source lacks it.
  virtual Result<DecodedColumn> Read(const Field& field) const = 0;
  // Only where Tarn computed them itself; a file's own claims prove nothing.
  virtual std::optional<ColumnStatistics> Statistics(const Field& field) const = 0;
};

using ColumnSourcePtr = std::shared_ptr<const ColumnSource>;

// Serves `batch`, whose columns `schema` names, matching fields by name.
ColumnSourcePtr MakeMemorySource(Schema schema, Batch batch);

ColumnStatistics ComputeStatistics(const Column& column);

}  // namespace tarn
