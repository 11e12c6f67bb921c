#include "values/column_source.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

// Appends the size of each leaf of `column` in these rows.
void AddLeafBytes(const Column& column, std::vector<uint32_t> rows, std::vector<int64_t>& sizes) {
  if (column.validity != nullptr)
    std::erase_if(rows, [&](uint32_t row) { return column.IsNull(row); });
  if (column.type.Is(TypeKind::kStruct)) {
    for (size_t i = 0; i < column.type.fields().size(); ++i)
      AddLeafBytes(column.children[i], rows, sizes);
  } else if (column.type.Is(TypeKind::kArray)) {
    std::vector<uint32_t> elements;
    for (const uint32_t row : rows) {
      const auto [first, length] = column.As<ArrayEntry>()[row];
      for (size_t i = 0; i < length; ++i) elements.push_back(static_cast<uint32_t>(first + i));
    }
    AddLeafBytes(column.children[0], std::move(elements), sizes);
  } else {
    int64_t& bytes = sizes.emplace_back();
    for (const uint32_t row : rows) bytes += LogicalBytes(Cell(column, row));
  }
}

}  // namespace

ColumnSourcePtr MakeMemorySource(Schema schema, Batch batch) {
  return std::make_shared<const MemorySource>(std::move(schema), std::move(batch));
}

size_t CountLeaves(const Type& type) {
  if (!type.Is(TypeKind::kStruct) && !type.Is(TypeKind::kArray)) return 1;
  size_t leaves = 0;
  for (const StructField& field : type.fields()) leaves += CountLeaves(field.type);
  return leaves;
}

ColumnStatistics ComputeStatistics(const Column& column) {
  constexpr size_t kLongestBound = 256;
  const Value null = Value::Null(column.type);
  ColumnStatistics statistics{.min = null, .max = null};
  if (CountLeaves(column.type) > 1) {
    std::vector<uint32_t> rows(column.size);
    std::iota(rows.begin(), rows.end(), 0);
    AddLeafBytes(column, std::move(rows), statistics.leaf_bytes);
    statistics.logical_bytes =
        std::reduce(statistics.leaf_bytes.begin(), statistics.leaf_bytes.end());
  } else {
    statistics.logical_bytes = LogicalBytes(column);
  }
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
