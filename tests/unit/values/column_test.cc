#include "values/column.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "values/column_builder.h"
#include "values/column_source.h"

namespace tarn {
namespace {

// Text of both lengths inside a struct inside an array, with NULLs at every level.
Type NestedType() {
  return Type::Array(Type::Struct({{"n", TypeKind::kInt64}, {"s", TypeKind::kString}}));
}

Value RandomValue(const Type& type, std::mt19937& random) {
  if (random() % 5 == 0) return Value::Null(type);
  if (type.Is(TypeKind::kInt64)) return Value::Int64(static_cast<int64_t>(random() % 200) - 100);
  if (type.Is(TypeKind::kString))
    return Value::String(std::string(random() % 30, static_cast<char>('a' + random() % 26)));
  const bool array = type.Is(TypeKind::kArray);
  std::vector<Value> parts(array ? random() % 4 : type.fields().size());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = RandomValue(type.fields()[array ? 0 : i].type, random);
  return Value::Nested(type, parts);
}

void ExpectHolds(const Column& column, std::span<const Value> values) {
  ASSERT_EQ(column.size, values.size());
  int64_t bytes = 0;
  for (size_t row = 0; row < values.size(); ++row) {
    EXPECT_EQ(Compare({column, row}, values[row].cell()), 0) << "row " << row;
    bytes += LogicalBytes(values[row].cell());
  }
  EXPECT_EQ(LogicalBytes(column), bytes);
}

TEST(Column, KeepsItsValuesThroughTruncationSlicingAndConcatenation) {
  std::mt19937 random(1);
  for (const Type& type : {NestedType(), NestedType().element(), Type(TypeKind::kInt64)}) {
    ColumnBuilder builder(type);
    std::vector<Value> values;
    while (values.size() < 300) {
      builder.AppendCell(values.emplace_back(RandomValue(type, random)).cell());
      if (random() % 10 != 0) continue;
      values.resize(values.size() - std::min<size_t>(values.size(), random() % 4));
      builder.Truncate(values.size());
    }
    const Batch whole{values.size(), {builder.Finish()}};
    ExpectHolds(whole.columns[0], values);
    for (const size_t cut : {0, 1, 64, 131}) {
      const Batch halves[] = {whole.Slice(0, cut), whole.Slice(cut, whole.rows - cut)};
      ExpectHolds(halves[1].columns[0], std::span(values).subspan(cut));
      ExpectHolds(Concatenate(halves).columns[0], values);
    }
    std::vector<uint32_t> backwards(values.size());
    std::iota(backwards.rbegin(), backwards.rend(), 0U);
    ExpectHolds(whole.Take(backwards).columns[0], std::vector(values.rbegin(), values.rend()));
  }
}

TEST(Column, StatisticsPutNanFirstAndSkipNulls) {
  ColumnBuilder builder(TypeKind::kFloat64);
  builder.AppendNull();
  for (const double value : {2.0, std::nan(""), -7.0, 3.5}) builder.Append(value);
  const ColumnStatistics statistics = ComputeStatistics(builder.Finish());
  EXPECT_EQ(statistics.null_count, 1);
  EXPECT_EQ(statistics.logical_bytes, 32);
  EXPECT_TRUE(std::isnan(statistics.min.cell().As<double>()));
  EXPECT_EQ(statistics.max.cell().As<double>(), 3.5);
}

}  // namespace
}  // namespace tarn
