// The heaviest values of a group, found exactly.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "values/aggregate/aggregates.h"
#include "values/aggregate/row_aggregate.h"
#include "values/aggregate/value_buffer.h"
#include "values/comparison.h"
#include "values/number/decimal.h"

namespace tarn::aggregates {
namespace {

struct Count {
  Status Add(Rest /*row*/) { return Merge({1}); }
  Status Merge(const Count& other) {
    rows += other.rows;
    return Ok();
  }
  Status Write(ColumnBuilder& out) const { return row_kernel::Write(out, rows); }
  auto operator<=>(const Count&) const = default;

  int64_t rows = 0;
};

// A sum of the second argument, which is NULL until one is not.
struct Weight {
  Status Add(Rest row) {
    const Cell cell = row[1];
    if (cell.is_null()) return Ok();
    Weight weight{.known = true};
    if (cell.kind() == TypeKind::kFloat64) {
      weight.real = cell.As<double>();
    } else if (cell.kind() == TypeKind::kInt64) {
      weight.exact = ToBigNumeric(cell.As<int64_t>());
    } else {
      weight.exact = cell.kind() == TypeKind::kNumeric ? ToBigNumeric(cell.As<Numeric>())
                                                       : BigNumeric::FromCell(cell);
    }
    if (!(weight.real >= 0) || weight.exact.negative()) {
      return QueryError("APPROX_TOP_SUM does not support negative or NaN weights");
    }
    return Merge(weight);
  }
  Status Merge(const Weight& other) {
    known |= other.known;
    real += other.real;
    TARN_TRY(exact, tarn::Add(exact, other.exact));
    return Ok();
  }
  Status Write(ColumnBuilder& out) const {
    using row_kernel::Write;
    if (!known) return Write(out, std::optional<bool>());
    switch (out.type().kind()) {
      case TypeKind::kFloat64:
        return Write(out, real);
      case TypeKind::kInt64:
        return Write(out, ToInt64(exact));
      case TypeKind::kNumeric:
        return Write(out, ToNumeric(exact));
      default:
        return Write(out, exact);
    }
  }
  auto operator<=>(const Weight&) const = default;

  bool known = false;
  double real = 0;
  BigNumeric exact;
};

template <typename Total>
class TopValues {
 public:
  static constexpr size_t kStrictArguments = 0;

  Status Add(Rest row) {
    wanted_ = static_cast<size_t>(row[row.size() - 1].integer());
    return TotalOf(row[0]).Add(row);
  }

  Status Merge(const TopValues& later) {
    wanted_ = later.wanted_;
    for (size_t i = 0; i < later.totals_.size(); ++i) {
      TARN_CHECK(TotalOf({later.values_.values(), i}).Merge(later.totals_[i]));
    }
    return Ok();
  }

  // Of equal totals, the value seen first comes first.
  Status Finish(ColumnBuilder& out) const {
    std::vector<size_t> order(totals_.size());
    std::iota(order.begin(), order.end(), 0);
    const size_t count = std::min(wanted_, order.size());
    std::partial_sort(order.data(), order.data() + count, order.data() + order.size(),
                      [&](size_t a, size_t b) {
                        return totals_[a] == totals_[b] ? a < b : totals_[a] > totals_[b];
                      });
    ColumnBuilder& entries = out.child(0);
    for (const size_t index : std::span(order).first(count)) {
      entries.child(0).AppendCell({values_.values(), index});
      TARN_CHECK(totals_[index].Write(entries.child(1)));
      entries.CloseNested();
    }
    out.CloseNested();
    return Ok();
  }

 private:
  Total& TotalOf(Cell value) {
    key_.clear();
    AppendGroupKey(key_, value);
    const auto [entry, is_new] = positions_.try_emplace(key_, totals_.size());
    if (is_new) {
      values_.Add(value);
      totals_.emplace_back();
    }
    return totals_[entry->second];
  }

  std::unordered_map<std::string, size_t> positions_;  // in the next two, by group key
  ValueBuffer values_;
  std::vector<Total> totals_;
  size_t wanted_ = 0;
  std::string key_;
};

}  // namespace

const AggregateKernel kApproxTopCount = kRowAggregate<TopValues<Count>>;
const AggregateKernel kApproxTopSum = kRowAggregate<TopValues<Weight>>;

}  // namespace tarn::aggregates
