// Variance, covariance and correlation, from sums of products.
#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include "values/aggregate/aggregates.h"
#include "values/aggregate/row_aggregate.h"
#include "values/number/decimal.h"

namespace tarn::aggregates {
namespace {

// Its range holds the square of any double.
using Real = long double;

// Each Products class sums x, y and xy over rows. Centered() is the sum of the products of their
// distances from their means.

// Sums distances from the first row, which keeps large means from swamping small variances.
template <typename Sum>
class [[gnu::packed, gnu::aligned(8)]] FloatProducts {
 public:
  [[gnu::always_inline]] void Add(Cell x_cell, Cell y_cell) {
    const Sum x = Read(x_cell);
    const Sum y = Read(y_cell);
    if (count_++ == 0) {
      x_origin_ = x;
      y_origin_ = y;
    }
    x_ += x - x_origin_;
    y_ += y - y_origin_;
    xy_ += (x - x_origin_) * (y - y_origin_);
  }
  void Merge(const FloatProducts& other) {
    if (count_ == 0) {
      *this = other;
      return;
    }
    const Sum dx = other.x_origin_ - x_origin_;
    const Sum dy = other.y_origin_ - y_origin_;
    xy_ += other.xy_ + dx * other.y_ + dy * other.x_ + other.count_ * dx * dy;
    x_ += other.x_ + other.count_ * dx;
    y_ += other.y_ + other.count_ * dy;
    count_ += other.count_;
  }
  int64_t count() const { return count_; }
  Real Centered() const {
    return std::isfinite(xy_) ? xy_ - Real{x_} * y_ / count_
                              : std::numeric_limits<Real>::quiet_NaN();
  }

 private:
  static Sum Read(Cell cell) {
    return cell.kind() == TypeKind::kInt64 ? static_cast<Sum>(cell.As<int64_t>())
                                           : cell.As<double>();
  }

  Sum x_origin_ = 0;
  Sum y_origin_ = 0;
  Sum x_ = 0;
  Sum y_ = 0;
  Sum xy_ = 0;
  int64_t count_ = 0;
};

class DecimalProducts {
 public:
  void Add(Cell x_cell, Cell y_cell) {
    const Wide x = Read(x_cell);
    const Wide y = Read(y_cell);
    x_ += x;
    y_ += y;
    xy_ += x * y;
    ++count_;
    unit_ = x_cell.kind() == TypeKind::kNumeric ? 1e9L : 1e38L;
  }
  void Merge(const DecimalProducts& other) {
    x_ += other.x_;
    y_ += other.y_;
    xy_ += other.xy_;
    count_ += other.count_;
    unit_ = other.unit_;
  }
  int64_t count() const { return count_; }
  Real Centered() const {
    const Wide exact = xy_ * count_ - x_ * y_;
    return exact.convert_to<Real>() / count_ / unit_ / unit_;
  }

 private:
  using Wide = boost::multiprecision::int1024_t;

  static Wide Read(Cell cell) {
    if (cell.kind() == TypeKind::kNumeric) return Int128{cell.As<Numeric>().scaled};
    const auto words = BigNumeric::FromCell(cell).words;
    Wide value = static_cast<int64_t>(words[3]);
    for (size_t i = 3; i-- > 0;) value = value * (Uint128{1} << 64) + words[i];
    return value;
  }

  Wide x_;
  Wide y_;
  Wide xy_;
  int64_t count_ = 0;
  Real unit_ = 1;
};

enum class Statistic { kVariance, kDeviation, kCovariance };

// `kLostDegrees` is 1 for a sample and 0 for a population.
template <typename Products, Statistic kStatistic, int64_t kLostDegrees>
struct Spread {
  static constexpr size_t kStrictArguments = kStatistic == Statistic::kCovariance ? 2 : 1;

  void Add(Rest row) { products.Add(row[0], row[kStrictArguments - 1]); }
  void Merge(const Spread& later) { products.Merge(later.products); }
  std::optional<double> Finish() const {
    if (products.count() <= kLostDegrees) return std::nullopt;
    Real result = products.Centered() / (products.count() - kLostDegrees);
    if (kStatistic != Statistic::kCovariance && result < 0) result = 0;
    return static_cast<double>(kStatistic == Statistic::kDeviation ? std::sqrt(result) : result);
  }

  Products products;
};

template <typename Products>
struct Correlation {
  static constexpr size_t kStrictArguments = 2;

  void Add(Rest row) {
    xx.Add(row[0], row[0]);
    yy.Add(row[1], row[1]);
    xy.Add(row[0], row[1]);
  }
  void Merge(const Correlation& later) {
    xx.Merge(later.xx);
    yy.Merge(later.yy);
    xy.Merge(later.xy);
  }
  std::optional<double> Finish() const {
    if (xy.count() < 2) return std::nullopt;
    const Real ratio = xy.Centered() / std::sqrt(xx.Centered() * yy.Centered());
    return std::clamp(static_cast<double>(ratio), -1.0, 1.0);
  }

  Products xx;
  Products yy;
  Products xy;
};

template <typename Products>
constexpr StatisticKernels kStatistics = {
    kRowAggregate<Spread<Products, Statistic::kVariance, 0>>,
    kRowAggregate<Spread<Products, Statistic::kVariance, 1>>,
    kRowAggregate<Spread<Products, Statistic::kDeviation, 0>>,
    kRowAggregate<Spread<Products, Statistic::kDeviation, 1>>,
    kRowAggregate<Spread<Products, Statistic::kCovariance, 0>>,
    kRowAggregate<Spread<Products, Statistic::kCovariance, 1>>,
    kRowAggregate<Correlation<Products>>,
};

}  // namespace

const StatisticKernels kFloatStatistics = kStatistics<FloatProducts<Real>>;
const AggregateKernel kModestCorrelation = kRowAggregate<Correlation<FloatProducts<double>>>;
const StatisticKernels kDecimalStatistics = kStatistics<DecimalProducts>;

}  // namespace tarn::aggregates
