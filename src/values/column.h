// Columns of values: what storage, the engine, kernels and the wire exchange.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "values/physical.h"
#include "values/type.h"

namespace tarn {

// An immutable run of values laid out as physical.h says. Copies share the buffers.
// The data of a NULL row is unspecified and must not be read; nor may a NULL struct's fields.
struct Column {
  Type type;
  size_t size = 0;
  const void* data = nullptr;
  // Bit `row % 64` of word `row / 64` is set unless the row is NULL. nullptr if none is NULL.
  const uint64_t* validity = nullptr;
  // An ARRAY's elements, or one column of `size` rows for each STRUCT field.
  std::vector<Column> children;
  // Keeps `data`, `validity` and long texts alive. Empty in a column lent for one call.
  std::shared_ptr<const void> owner;
  // What `owner` holds, children apart, for memory accounting.
  size_t owned_bytes = 0;

  bool IsNull(size_t row) const {
    return validity != nullptr && (validity[row / 64] >> (row % 64) & 1) == 0;
  }
  template <typename T>
  const T* As() const {
    return static_cast<const T*>(data);
  }
  std::string_view TextAt(size_t row) const { return As<Text>()[row].view(); }

  // Rows [offset, offset + count), sharing the data.
  Column Slice(size_t offset, size_t count) const;
  // A copy of the given rows, in that order.
  Column Take(std::span<const uint32_t> rows) const;
  // The same values under a type of the same shape.
  Column WithType(const Type& same_shape) const;
  size_t MemoryBytes() const;
};

// One row of a column, unboxed. Valid while that Column object is.
class Cell {
 public:
  Cell(const Column& column, size_t row) : column_(&column), row_(row) {}

  const Column& column() const { return *column_; }
  size_t row() const { return row_; }
  const Type& type() const { return column_->type; }
  TypeKind kind() const { return column_->type.kind(); }
  bool is_null() const { return column_->IsNull(row_); }

  // The rest require !is_null() and the matching type.
  template <typename T>
  const T& As() const {
    return column_->As<T>()[row_];
  }
  std::string_view text() const { return column_->TextAt(row_); }
  // An INT64, or a DATE, TIME, DATETIME or TIMESTAMP in its own unit.
  int64_t integer() const { return kind() == TypeKind::kDate ? As<Date>().days : As<int64_t>(); }
  // The elements of an ARRAY or the fields of a STRUCT.
  size_t length() const {
    return kind() == TypeKind::kArray ? As<ArrayEntry>().length : column_->children.size();
  }
  Cell operator[](size_t index) const {
    return kind() == TypeKind::kArray ? Cell(column_->children[0], As<ArrayEntry>().offset + index)
                                      : Cell(column_->children[index], row_);
  }

 private:
  const Column* column_;
  size_t row_;
};

// ORDER BY's order for two cells of one shape: NULL, then NaN, then the rest, with nested values
// compared part by part. Zero also means "not distinct". Text compares by bytes, never collated.
int Compare(Cell a, Cell b);

// BigQuery's logical size, which bytes processed and table sizes add up.
int64_t LogicalBytes(Cell cell);
int64_t LogicalBytes(const Column& column);

// Columns of equal length. There may be rows and no columns.
struct Batch {
  size_t rows = 0;
  std::vector<Column> columns;

  Batch Slice(size_t offset, size_t count) const;
  Batch Take(std::span<const uint32_t> selected) const;
  size_t MemoryBytes() const;
};

// Takes batches in order, from one thread at a time. An error stops the producer.
using BatchSink = std::function<Status(Batch)>;

}  // namespace tarn
