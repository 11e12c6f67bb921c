#include "values/column_source.h"

#include <algorithm>
#include <cmath>

#include "values/column_builder.h"

namespace tarn {
namespace {

class MemorySource final : public ColumnSource {
 public:
  MemorySource(Schema schema, Batch batch) : schema_(std::move(schema)), batch_(std::move(batch)) {}

  size_t rows() const override { return batch_.rows; }
  std::string_view cache_key() const override { return {}; }

  Result<DecodedColumn> Read(const Field& field) const override {
    if (const auto index = FindField(schema_, field.name))
      return DecodedColumn{batch_.columns[*index]};
    return DecodedColumn{Repeat(Value::Null(field.type).cell(), batch_.rows)};
  }

  std::optional<ColumnStatistics> Statistics(const Field& /*field*/) const override {
    return std::nullopt;
  }

 private:
  Schema schema_;
  Batch batch_;
};

// The rows of the least and the greatest value; the column must have one that is not NULL.
template <typename Less>
std::pair<size_t, size_t> Extremes(const Column& column, Less less) {
  size_t low = 0;
  while (column.IsNull(low)) ++low;
  size_t high = low;
  for (size_t row = low + 1; row < column.size; ++row) {
    if (column.IsNull(row)) continue;
    if (less(row, low)) {
      low = row;
    } else if (less(high, row)) {
      high = row;
    }
  }
  return {low, high};
}

std::pair<size_t, size_t> Extremes(const Column& column) {
  const TypeKind kind = column.type.kind();
  if (kind == TypeKind::kFloat64) {
    return Extremes(column, [data = column.As<double>()](size_t a, size_t b) {
      return data[a] < data[b] || (std::isnan(data[a]) && !std::isnan(data[b]));
    });
  }
  if (PhysicalWidth(kind) == sizeof(int64_t)) {
    return Extremes(
        column, [data = column.As<int64_t>()](size_t a, size_t b) { return data[a] < data[b]; });
  }
  if (IsText(kind)) {
    return Extremes(column,
                    [&](size_t a, size_t b) { return column.TextAt(a) < column.TextAt(b); });
  }
  return Extremes(column,
                  [&](size_t a, size_t b) { return Compare({column, a}, {column, b}) < 0; });
}

}  // namespace

ColumnSourcePtr MakeMemorySource(Schema schema, Batch batch) {
  return std::make_shared<const MemorySource>(std::move(schema), std::move(batch));
}

ColumnStatistics ComputeStatistics(const Column& column) {
  constexpr size_t kLongestBound = 256;
  const Value null = Value::Null(column.type);
  ColumnStatistics statistics{.logical_bytes = LogicalBytes(column), .min = null, .max = null};
  for (size_t row = 0; column.validity != nullptr && row < column.size; ++row) {
    statistics.null_count += column.IsNull(row) ? 1 : 0;
  }
  const TypeKind kind = column.type.kind();
  const bool ordered = kind != TypeKind::kArray && kind != TypeKind::kStruct &&
                       kind != TypeKind::kJson && kind != TypeKind::kGeography;
  if (!ordered || static_cast<size_t>(statistics.null_count) == column.size) return statistics;
  const auto [low, high] = Extremes(column);
  if (IsText(kind) &&
      std::max(column.TextAt(low).size(), column.TextAt(high).size()) > kLongestBound) {
    return statistics;
  }
  statistics.min = Value(Cell(column, low));
  statistics.max = Value(Cell(column, high));
  return statistics;
}

}  // namespace tarn
