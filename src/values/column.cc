#include "values/column.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "values/column_builder.h"

namespace tarn {
namespace {

template <typename T>
int Order(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

int CompareFloats(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return Order(!std::isnan(a), !std::isnan(b));
  return Order(a, b);
}

// The logical size of every non-NULL value of `kind`, or 0 if it varies.
int64_t FixedLogicalBytes(TypeKind kind) {
  if (kind == TypeKind::kBigNumeric) return 32;
  if (kind == TypeKind::kDate) return 8;
  return IsText(kind) || kind == TypeKind::kArray ? 0 : static_cast<int64_t>(PhysicalWidth(kind));
}

template <typename T>
void Gather(ColumnBuilder& out, const Column& from, std::span<const uint32_t> rows) {
  for (const uint32_t row : rows) {
    if (from.IsNull(row)) {
      out.AppendNull();
    } else {
      out.Append(from.As<T>()[row]);
    }
  }
}

}  // namespace

Column Column::Slice(size_t offset, size_t count) const {
  Column slice = *this;
  slice.size = count;
  if (data != nullptr) slice.data = As<char>() + offset * PhysicalWidth(type.kind());
  if (type.Is(TypeKind::kStruct)) {
    for (Column& child : slice.children) child = child.Slice(offset, count);
  }
  if (validity == nullptr) return slice;
  if (offset % 64 == 0) {
    slice.validity += offset / 64;
    return slice;
  }
  struct Shifted {
    std::shared_ptr<const void> data;
    std::vector<uint64_t> validity;
  };
  auto shifted = std::make_shared<Shifted>(owner, std::vector<uint64_t>(count / 64 + 1));
  for (size_t row = 0; row < count; ++row) {
    if (!IsNull(offset + row)) shifted->validity[row / 64] |= uint64_t{1} << (row % 64);
  }
  slice.validity = shifted->validity.data();
  slice.owner = std::move(shifted);
  return slice;
}

Column Column::Take(std::span<const uint32_t> rows) const {
  ColumnBuilder out(type, rows.size());
  const size_t width = PhysicalWidth(type.kind());
  if (width == sizeof(int64_t)) {
    Gather<int64_t>(out, *this, rows);
  } else if (width == sizeof(Date)) {
    Gather<Date>(out, *this, rows);
  } else {
    for (const uint32_t row : rows) out.AppendCell({*this, row});
  }
  return out.Finish();
}

Column Column::WithType(const Type& same_shape) const {
  Column retyped = *this;
  retyped.type = same_shape;
  for (size_t i = 0; i < children.size(); ++i) {
    retyped.children[i] = children[i].WithType(same_shape.fields()[i].type);
  }
  return retyped;
}

size_t Column::MemoryBytes() const {
  size_t bytes = owned_bytes;
  for (const Column& child : children) bytes += child.MemoryBytes();
  return bytes;
}

int Compare(Cell a, Cell b) {
  if (a.is_null() || b.is_null()) return Order(!a.is_null(), !b.is_null());
  if (IsText(a.kind())) return Order(a.text().compare(b.text()), 0);
  switch (a.kind()) {
    case TypeKind::kBool:
      return Order(a.As<bool>(), b.As<bool>());
    case TypeKind::kFloat64:
      return CompareFloats(a.As<double>(), b.As<double>());
    case TypeKind::kNumeric:
    case TypeKind::kRange:
      return Order(a.As<Numeric>(), b.As<Numeric>());
    case TypeKind::kInterval:
      return Order(a.As<Interval>().TotalMicros(), b.As<Interval>().TotalMicros());
    case TypeKind::kArray:
    case TypeKind::kStruct:
      for (size_t i = 0; i < std::min(a.length(), b.length()); ++i) {
        if (const int order = Compare(a[i], b[i]); order != 0) return order;
      }
      return Order(a.length(), b.length());
    default:
      return Order(a.integer(), b.integer());
  }
}

int64_t LogicalBytes(Cell cell) {
  if (cell.is_null()) return 0;
  switch (cell.kind()) {
    case TypeKind::kString:
    case TypeKind::kBytes:
      return 2 + static_cast<int64_t>(cell.text().size());
    case TypeKind::kJson:
      return static_cast<int64_t>(cell.text().size());
    case TypeKind::kGeography:  // 24 for each vertex, which WKB holds in 16
      return 16 + 24 * static_cast<int64_t>(cell.text().size() / 16);
    case TypeKind::kArray:
    case TypeKind::kStruct: {
      int64_t bytes = 0;
      for (size_t i = 0; i < cell.length(); ++i) bytes += LogicalBytes(cell[i]);
      return bytes;
    }
    default:
      return FixedLogicalBytes(cell.kind());
  }
}

int64_t LogicalBytes(const Column& column) {
  const int64_t fixed = FixedLogicalBytes(column.type.kind());
  if (fixed != 0 && column.validity == nullptr) return fixed * static_cast<int64_t>(column.size);
  int64_t bytes = 0;
  for (size_t row = 0; row < column.size; ++row) bytes += LogicalBytes(Cell(column, row));
  return bytes;
}

Batch Batch::Slice(size_t offset, size_t count) const {
  Batch slice{.rows = count};
  for (const Column& column : columns) slice.columns.push_back(column.Slice(offset, count));
  return slice;
}

Batch Batch::Take(std::span<const uint32_t> selected) const {
  Batch taken{.rows = selected.size()};
  for (const Column& column : columns) taken.columns.push_back(column.Take(selected));
  return taken;
}

size_t Batch::MemoryBytes() const {
  size_t bytes = 0;
  for (const Column& column : columns) bytes += column.MemoryBytes();
  return bytes;
}

}  // namespace tarn
