#include <array>
#include <cmath>

#include "values/aggregate/aggregates.h"
#include "values/aggregate/row_aggregate.h"
#include "values/number/decimal.h"
#include "values/time/interval.h"
#include "values/vectorised.h"

namespace tarn::aggregates {
namespace {

// Adds in doubles, keeping what rounding loses. Numbers so large that a sum of them could overflow
// go apart, scaled down, and so do infinities and NaN.
class FloatTotal {
 public:
  void Add(Cell cell) {
    const double value = cell.As<double>();
    if (std::fabs(value) < kLarge) [[likely]] {
      small_.Add(value);
    } else if (std::isfinite(value)) {
      large_.Add(value / kScale);
    } else {
      not_finite_ += value;
    }
  }
  // Adds them all, in lanes that do not wait for each other, unless one has to go apart.
  bool TryAddAll(std::span<const double> values) {
    std::array<double, kLanes> sums{};
    std::array<double, kLanes> lost{};
    std::array<double, kLanes> sizes{};
    const size_t whole = values.size() - values.size() % kLanes;
    for (size_t row = 0; row < whole; row += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        AddTo(sums[lane], lost[lane], values[row + lane]);
        sizes[lane] += std::fabs(values[row + lane]);
      }
    }
    Compensated all;
    double size = 0;
    for (const double value : values.subspan(whole)) {
      all.Add(value);
      size += std::fabs(value);
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
      all.Merge({sums[lane], lost[lane]});
      size += sizes[lane];
    }
    if (size < kLarge) small_.Merge(all);
    return size < kLarge;
  }
  void Merge(const FloatTotal& other) {
    small_.Merge(other.small_);
    large_.Merge(other.large_);
    not_finite_ += other.not_finite_;
  }
  Result<double> Total() const {
    const auto total = static_cast<double>(Wide());
    if (std::isinf(total) && not_finite_ == 0) return QueryError("Floating point overflow in SUM");
    return total;
  }
  double Average(int64_t count) const { return static_cast<double>(Wide() / count); }

 private:
  static constexpr double kLarge = 0x1p900;
  static constexpr double kScale = 0x1p100;
  static constexpr size_t kLanes = 8;

  static void AddTo(double& sum, double& lost, double value) {
    const double next = sum + value;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (value - taken);
    sum = next;
  }

  struct Compensated {
    void Add(double value) { AddTo(sum, lost, value); }
    void Merge(const Compensated& other) {
      Add(other.sum);
      lost += other.lost;
    }
    long double Wide() const { return static_cast<long double>(sum) + lost; }

    double sum = 0;
    double lost = 0;
  };

  long double Wide() const { return large_.Wide() * kScale + small_.Wide() + not_finite_; }

  Compensated small_;
  Compensated large_;
  double not_finite_ = 0;
};

struct NumericTotal : NumericSum {
  void Add(Cell cell) { NumericSum::Add(cell.As<Numeric>()); }
};

struct BigNumericTotal : BigNumericSum {
  void Add(Cell cell) { BigNumericSum::Add(BigNumeric::FromCell(cell)); }
};

class IntervalTotal {
 public:
  void Add(Cell cell) {
    const auto& value = cell.As<Interval>();
    months_ += value.months;
    days_ += value.days;
    micros_ += value.micros;
  }
  void Merge(const IntervalTotal& other) {
    months_ += other.months_;
    days_ += other.days_;
    micros_ += other.micros_;
  }
  Result<Interval> Total() const { return CheckedInterval(months_, days_, micros_); }
  Result<Interval> Average(int64_t count) const {
    return DivideIntervalFields(months_, days_, micros_, count);
  }

 private:
  int64_t months_ = 0;
  int64_t days_ = 0;
  [[gnu::packed, gnu::aligned(8)]] Int128 micros_ = 0;
};

template <typename Total>
struct Sum {
  static constexpr size_t kStrictArguments = 1;

  void Add(Rest row) { total.Add(row[0]); }
  void Merge(const Sum& later) { total.Merge(later.total); }
  auto Finish() const { return total.Total(); }

  Total total;
};

template <typename Total>
struct Average {
  static constexpr size_t kStrictArguments = 1;

  void Add(Rest row) {
    total.Add(row[0]);
    ++count;
  }
  void Merge(const Average& later) {
    total.Merge(later.total);
    count += later.count;
  }
  auto Finish() const { return total.Average(count); }

  Total total;
  int64_t count = 0;
};

template <typename State>
TARN_VECTORISED bool TryAddAll(const double* values, size_t rows, State& state) {
  if (!state.total.TryAddAll({values, rows})) return false;
  if constexpr (requires { state.count; }) state.count += static_cast<int64_t>(rows);
  return true;
}

// Quicker where all rows go into one state.
template <typename State>
constexpr AggregateKernel FloatAggregate() {
  AggregateKernel kernel = kRowAggregate<State>;
  kernel.add = [](std::span<const KernelArgument> arguments, size_t rows, std::byte* const* states,
                  size_t state_mask, bool safe) {
    const Column& values = *arguments[0].column;
    if (state_mask == 0 && rows > 0 && !arguments[0].constant() && values.validity == nullptr &&
        TryAddAll(values.As<double>(), rows, row_aggregate::Holder<State>::At(states[0]).Open())) {
      return Ok();
    }
    return row_aggregate::Add<State>(arguments, rows, states, state_mask, safe);
  };
  return kernel;
}

}  // namespace

const AggregateKernel kSumFloat64 = FloatAggregate<Sum<FloatTotal>>();
const AggregateKernel kSumNumeric = kRowAggregate<Sum<NumericTotal>>;
const AggregateKernel kSumBigNumeric = kRowAggregate<Sum<BigNumericTotal>>;
const AggregateKernel kSumInterval = kRowAggregate<Sum<IntervalTotal>>;
const AggregateKernel kAvgFloat64 = FloatAggregate<Average<FloatTotal>>();
const AggregateKernel kAvgNumeric = kRowAggregate<Average<NumericTotal>>;
const AggregateKernel kAvgBigNumeric = kRowAggregate<Average<BigNumericTotal>>;
const AggregateKernel kAvgInterval = kRowAggregate<Average<IntervalTotal>>;

}  // namespace tarn::aggregates
