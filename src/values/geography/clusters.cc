// ST_CLUSTERDBSCAN.
#include <algorithm>
#include <functional>
#include <numeric>

#include "base/cancellation.h"
#include "values/geography/kernels.h"
#include "values/geography/measures.h"
#include "values/row_kernel.h"

namespace tarn::geography_kernels {
namespace {

// Values that are not empty, each within a ball, with an index of the balls' centres.
class Neighbourhood {
 public:
  Neighbourhood(std::vector<geo::Shape> shapes, double angle)
      : shapes_(std::move(shapes)), angle_(angle) {
    std::vector<geo::Arc> centres;
    for (const geo::Shape& shape : shapes_) {
      std::optional<geo::Vec> centre;
      double& radius = radii_.emplace_back();
      shape.value().ForEachPath([&](std::span<const geo::Point> path, int /*dimension*/) {
        for (const geo::Point& point : path) {
          if (!centre) centre = point.v;
          radius = std::max(radius, geo::Chord(*centre, point.v));
        }
      });
      // A ball that holds a large value's vertices need not hold what is between them.
      if (radius > 1 || geo::OverHalfTheGlobe(shape.value())) radius = 2;
      const geo::Vec at = centre.value_or(geo::Vec{1, 0, 0});
      centres.push_back({at, at});
    }
    centres_ = geo::ArcIndex(std::move(centres));
  }

  // Visits each two values that are near enough once, searching from the larger.
  Status ForEachPair(const std::function<void(size_t, size_t)>& visit) const {
    for (size_t i = 0; i < shapes_.size(); ++i) {
      TARN_CHECK(Cancellation::CheckCurrent());
      const geo::Box here = geo::Box::Around(centres_.arcs()[i]);
      const double reach = 2 * radii_[i] + angle_;
      centres_.Search([&](const geo::Box& box) { return here.GapTo(box); }, reach,
                      [&](size_t j) {
                        if (std::pair(radii_[j], j) < std::pair(radii_[i], i) &&
                            shapes_[i].IsWithin(shapes_[j], angle_))
                          visit(i, j);
                      });
    }
    return Ok();
  }

 private:
  std::vector<geo::Shape> shapes_;
  double angle_;
  std::vector<double> radii_;
  geo::ArcIndex centres_;
};

// For each value, a core value that stands for its cluster; nothing for noise.
Result<std::vector<std::optional<size_t>>> FindClusters(std::vector<geo::Shape> shapes,
                                                        double angle, int64_t fewest) {
  const size_t count = shapes.size();
  const Neighbourhood near(std::move(shapes), angle);
  std::vector<int64_t> neighbours(count, 1);
  TARN_CHECK(near.ForEachPair([&](size_t a, size_t b) {
    ++neighbours[a];
    ++neighbours[b];
  }));
  const auto is_core = [&](size_t i) { return neighbours[i] >= fewest; };

  std::vector<size_t> parents(count);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  TARN_CHECK(near.ForEachPair([&](size_t a, size_t b) {
    if (!is_core(a)) std::swap(a, b);
    if (is_core(a) && (is_core(b) || parents[b] == b)) parents[root(b)] = root(a);
  }));
  std::vector<std::optional<size_t>> clusters(count);
  for (size_t i = 0; i < count; ++i) {
    if (is_core(root(i))) clusters[i] = root(i);
  }
  return clusters;
}

Status AppendClusters(ColumnBuilder& out, Cell values, double metres, int64_t fewest) {
  std::vector<geo::Shape> shapes;
  std::vector<bool> present(values.length());
  for (size_t i = 0; i < values.length(); ++i) {
    geo::Geography value =
        values[i].is_null() ? geo::Geography() : geo::Geography::FromStored(values[i].text());
    present[i] = !value.empty();
    if (present[i]) shapes.emplace_back(std::move(value));
  }
  TARN_TRY(const auto clusters,
           FindClusters(std::move(shapes), metres / geo::kEarthRadius, fewest));
  std::vector<int64_t> numbers(clusters.size(), -1);
  int64_t next_number = 0;
  auto next = clusters.begin();
  for (const bool has_shape : present) {
    const std::optional<size_t> cluster = has_shape ? *next++ : std::nullopt;
    if (cluster && numbers[*cluster] < 0) numbers[*cluster] = next_number++;
    cluster ? out.child(0).Append(numbers[*cluster]) : out.child(0).AppendNull();
  }
  out.CloseNested();
  return Ok();
}

}  // namespace

Result<Column> ClusterDbscan(const KernelCall& call) { return RowKernel<AppendClusters>(call); }

}  // namespace tarn::geography_kernels
