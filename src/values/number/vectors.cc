// The mathematical functions that take arrays: RANGE_BUCKET and the distances.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "values/comparison.h"
#include "values/number/kernels.h"
#include "values/row_kernel.h"

namespace tarn::number_kernels {
namespace {

Status CheckBoundaries(Cell boundaries) {
  for (size_t i = 0; i < boundaries.length(); ++i) {
    if (boundaries[i].is_null() || tarn::IsNan(boundaries[i])) {
      return QueryError("Elements in input array to RANGE_BUCKET cannot be null or NaN.");
    }
    if (i > 0 && CompareForSorting(boundaries[i - 1], boundaries[i]) > 0) {
      return QueryError("Elements in input array to RANGE_BUCKET must be in ascending order.");
    }
  }
  return Ok();
}

std::optional<int64_t> FindBucket(Cell point, Cell boundaries) {
  if (tarn::IsNan(point)) return std::nullopt;
  const auto places = std::views::iota(size_t{0}, boundaries.length());
  const auto reached = [&](size_t i) { return CompareForSorting(boundaries[i], point) <= 0; };
  return std::ranges::partition_point(places, reached) - places.begin();
}

Result<std::optional<int64_t>> CheckAndFindBucket(Cell point, Cell boundaries) {
  if (!tarn::IsNan(point)) TARN_CHECK(CheckBoundaries(boundaries));
  return FindBucket(point, boundaries);
}

// A distance is given the two magnitudes of each dimension in turn.
class Cosine {
 public:
  void Add(double a, double b) {
    product_ += a * b;
    a_squared_ += a * a;
    b_squared_ += b * b;
  }
  Result<double> Finish() const {
    if (a_squared_ == 0 || b_squared_ == 0) {
      return QueryError("Cannot compute cosine distance against zero vector.");
    }
    return 1 - product_ / (std::sqrt(a_squared_) * std::sqrt(b_squared_));
  }

 private:
  double product_ = 0;
  double a_squared_ = 0;
  double b_squared_ = 0;
};

class Euclidean {
 public:
  void Add(double a, double b) { sum_ += (a - b) * (a - b); }
  Result<double> Finish() const { return std::sqrt(sum_); }

 private:
  double sum_ = 0;
};

Error NullInVector() { return QueryError("Cannot compute a distance with a NULL array element"); }

Result<std::span<const double>> Magnitudes(Cell vector) {
  const Column& elements = vector.column().children[0];
  const auto [offset, length] = vector.As<ArrayEntry>();
  for (size_t i = 0; elements.validity != nullptr && i < length; ++i) {
    if (elements.IsNull(offset + i)) return NullInVector();
  }
  return std::span(elements.As<double>() + offset, length);
}

template <typename Distance>
Result<double> DenseDistance(Cell first, Cell second) {
  TARN_TRY(const std::span<const double> a, Magnitudes(first));
  TARN_TRY(const std::span<const double> b, Magnitudes(second));
  if (a.size() != b.size()) {
    return QueryError("Array length mismatch: {} and {}", a.size(), b.size());
  }
  Distance distance;
  for (size_t i = 0; i < a.size(); ++i) distance.Add(a[i], b[i]);
  return distance.Finish();
}

// The (dimension, magnitude) structs of a sparse vector, by dimension.
Result<std::vector<Cell>> SortedEntries(Cell vector) {
  std::vector<Cell> entries;
  for (size_t i = 0; i < vector.length(); ++i) {
    const Cell entry = vector[i];
    if (entry.is_null() || entry[0].is_null() || entry[1].is_null()) return NullInVector();
    entries.push_back(entry);
  }
  std::ranges::sort(entries, [](Cell a, Cell b) { return Compare(a[0], b[0]) < 0; });
  const auto same = [](Cell a, Cell b) { return Compare(a[0], b[0]) == 0; };
  if (std::ranges::adjacent_find(entries, same) != entries.end()) {
    return QueryError("Duplicate index found in a sparse vector");
  }
  return entries;
}

template <typename Distance>
Result<double> SparseDistance(Cell first, Cell second) {
  TARN_TRY(const std::vector<Cell> a, SortedEntries(first));
  TARN_TRY(const std::vector<Cell> b, SortedEntries(second));
  Distance distance;
  for (size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const int order = i == a.size() ? 1 : (j == b.size() ? -1 : Compare(a[i][0], b[j][0]));
    const double from_a = order <= 0 ? a[i++][1].As<double>() : 0;
    const double from_b = order >= 0 ? b[j++][1].As<double>() : 0;
    distance.Add(from_a, from_b);
  }
  return distance.Finish();
}

template <typename Distance>
Result<Column> Measure(const KernelCall& call) {
  return call.arguments[0].column->type.element().Is(TypeKind::kStruct)
             ? RowKernel<SparseDistance<Distance>>(call)
             : RowKernel<DenseDistance<Distance>>(call);
}

}  // namespace

Result<Column> RangeBucket(const KernelCall& call) {
  const KernelArgument& boundaries = call.arguments[1];
  const bool known_good =
      boundaries.constant() && !boundaries[0].is_null() && CheckBoundaries(boundaries[0]).ok();
  return known_good ? RowKernel<FindBucket>(call) : RowKernel<CheckAndFindBucket>(call);
}

Result<Column> CosineDistance(const KernelCall& call) { return Measure<Cosine>(call); }
Result<Column> EuclideanDistance(const KernelCall& call) { return Measure<Euclidean>(call); }

}  // namespace tarn::number_kernels
