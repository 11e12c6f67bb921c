#include "values/aggregate/aggregates.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "values/cast.h"

namespace tarn::aggregates {
namespace {

Column ColumnOf(const std::vector<int64_t>& numbers, TypeKind kind) {
  ColumnBuilder out(TypeKind::kInt64);
  for (const int64_t number : numbers) out.Append(number);
  return kind == TypeKind::kInt64 ? out.Finish() : *CastColumn(out.Finish(), kind);
}

// Aggregates the rows before and after `split` apart, and merges the two.
Value Aggregate(const AggregateKernel& kernel, const Column& input, size_t split,
                const Type& result, const std::vector<Value>& constants = {}) {
  std::vector<std::byte> first(kernel.state_bytes);
  std::vector<std::byte> second(kernel.state_bytes);
  std::vector<std::byte*> states(input.size, second.data());
  std::fill_n(states.begin(), split, first.data());
  std::vector<KernelArgument> arguments = {{&input, ~size_t{0}}};
  for (const Value& constant : constants) arguments.push_back({&constant.column(), 0});
  ColumnBuilder out(result);
  EXPECT_TRUE(kernel.add(arguments, input.size, states.data(), ~size_t{0}, false).ok());
  EXPECT_TRUE(kernel.merge(second.data(), first.data(), false).ok());
  EXPECT_TRUE(kernel.finish(first.data(), out, false).ok());
  if (kernel.on_heap) {
    FreeHeapState(first.data());
    FreeHeapState(second.data());
  }
  return Value(out.Finish());
}

std::vector<int64_t> SomeNumbers() {
  return *rc::gen::nonEmpty(
      rc::gen::container<std::vector<int64_t>>(rc::gen::inRange<int64_t>(-1'000'000, 1'000'000)));
}

RC_GTEST_PROP(Aggregates, FloatVarianceAgreesWithTheExactOneHoweverRowsAreSplit, ()) {
  const std::vector<int64_t> numbers = SomeNumbers();
  const auto variance = [&](const StatisticKernels& kernels, TypeKind kind) {
    const size_t split = *rc::gen::inRange<size_t>(0, numbers.size() + 1);
    const Value value =
        Aggregate(kernels.var_pop, ColumnOf(numbers, kind), split, TypeKind::kFloat64);
    return value.cell().As<double>();
  };
  const double exact = variance(kDecimalStatistics, TypeKind::kBigNumeric);
  RC_ASSERT(std::fabs(variance(kFloatStatistics, TypeKind::kFloat64) - exact) <= exact * 1e-12);
}

RC_GTEST_PROP(Aggregates, QuantilesAreThoseOfTheSortedValues, ()) {
  std::vector<int64_t> numbers = SomeNumbers();
  const size_t parts = *rc::gen::inRange<size_t>(1, 20);
  const TypeKind kind = *rc::gen::element(TypeKind::kInt64, TypeKind::kFloat64, TypeKind::kNumeric);
  const Value quantiles = Aggregate(kApproxQuantiles, ColumnOf(numbers, kind), numbers.size() / 2,
                                    Type::Array(kind), {Value::Int64(static_cast<int64_t>(parts))});
  std::ranges::sort(numbers);
  const Column sorted = ColumnOf(numbers, kind);
  for (size_t i = 0; i <= parts; ++i) {
    const size_t at_most = (i * numbers.size() + parts - 1) / parts;
    RC_ASSERT(Compare(quantiles.cell()[i], {sorted, std::max<size_t>(at_most, 1) - 1}) == 0);
  }
}

TEST(Aggregates, DistinctCountsAreCloseAndDoNotDependOnTheSplit) {
  for (const size_t count : {1, 256, 257, 1000, 3000, 50'000}) {
    std::vector<int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto sketch = [&](size_t split) {
      return Aggregate(kHllInit, ColumnOf(numbers, TypeKind::kInt64), split, TypeKind::kBytes,
                       {Value::Int64(10)});
    };
    EXPECT_EQ(sketch(0).text(), sketch(count / 7).text());
    const auto estimate = Invoke(HllExtract, {{sketch(0)}}, TypeKind::kInt64)->integer();
    EXPECT_NEAR(estimate, count, count / (count < 300 ? 50.0 : 10.0));
  }
}

RC_GTEST_PROP(Aggregates, ADamagedSketchGivesAValueOrAQueryError, ()) {
  const bool hll = *rc::gen::arbitrary<bool>();
  const Column input = ColumnOf(SomeNumbers(), TypeKind::kInt64);
  const Value sketch = Aggregate(hll ? kHllInit : kKllInit, input, 0, TypeKind::kBytes,
                                 {Value::Int64(10), Value::Int64(3)});
  std::string bytes(sketch.text());
  bytes[*rc::gen::inRange<size_t>(0, std::min<size_t>(bytes.size(), 40))] =
      *rc::gen::arbitrary<char>();
  const Value arguments[] = {Value::OfText(TypeKind::kBytes, bytes), Value::Float64(0.5)};
  const Result<Value> result = Invoke(hll ? HllExtract : KllExtract, arguments, TypeKind::kInt64);
  RC_ASSERT(result.ok() || result.Is(Reason::kInvalidQuery));
}

}  // namespace
}  // namespace tarn::aggregates
