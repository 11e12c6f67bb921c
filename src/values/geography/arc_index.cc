#include "values/geography/arc_index.h"

#include <algorithm>
#include <numeric>

namespace tarn::geo {
namespace {

Vec Lowest(const Vec& a, const Vec& b) {
  return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)};
}

Vec Highest(const Vec& a, const Vec& b) { return -Lowest(-a, -b); }

}  // namespace

Box Box::Around(const Arc& arc) {
  const double bulge = 1 - Norm(arc.a + arc.b) / 2 + kSnap;
  const Vec margin = {bulge, bulge, bulge};
  return {Lowest(arc.a, arc.b) - margin, Highest(arc.a, arc.b) + margin};
}

double Box::GapTo(const Box& other) const {
  return Norm(Highest(Highest(low - other.high, other.low - high), {}));
}

ArcIndex::ArcIndex(std::vector<Arc> arcs) : arcs_(std::move(arcs)), order_(arcs_.size()) {
  if (arcs_.empty()) return;
  std::iota(order_.begin(), order_.end(), 0);
  std::vector<Box> boxes(arcs_.size());
  std::ranges::transform(arcs_, boxes.begin(), Box::Around);
  Build(boxes, 0, arcs_.size());
}

uint32_t ArcIndex::Build(std::span<const Box> boxes, uint32_t begin, uint32_t end) {
  constexpr uint32_t kLeafArcs = 4;
  Box box = boxes[order_[begin]];
  for (uint32_t i = begin + 1; i < end; ++i) {
    box = {Lowest(box.low, boxes[order_[i]].low), Highest(box.high, boxes[order_[i]].high)};
  }
  const auto at = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({box, begin, end});
  if (end - begin <= kLeafArcs) return at;
  const int axis = LargestAxis(box.high - box.low);
  const uint32_t middle = std::midpoint(begin, end);
  std::ranges::nth_element(order_.begin() + begin, order_.begin() + middle, order_.begin() + end,
                           {},
                           [&](uint32_t i) { return boxes[i].low[axis] + boxes[i].high[axis]; });
  Build(boxes, begin, middle);
  const uint32_t second_child = Build(boxes, middle, end);
  nodes_[at].second_child = second_child;
  return at;
}

bool ArcIndex::SharesLeftSide(const Vec& point, size_t arc) const {
  // Not the middle of the arc, where another ring is apt to touch it.
  const Arc& target = arcs_[arc];
  const Vec goal = Unit(target.a + target.b * std::numbers::sqrt2);
  const Vec pole = Normal(point, goal);
  const Vec after_start = Cross(pole, point);
  const Vec before_end = Cross(goal, pole);
  const Box way = Box::Around({point, goal});
  const Vec pole_size = Highest(pole, -pole);
  // Positive for a box that the way misses.
  const auto clearance = [&](const Box& box) {
    const double off_plane =
        std::abs(Dot(pole, box.low + box.high)) - Dot(pole_size, box.high - box.low);
    return off_plane > 0 ? off_plane : box.GapTo(way);
  };
  bool left = Dot(Normal(target.a, target.b), point - target.a) > 0;
  Search(clearance, 0, [&](size_t i) {
    const double first = Dot(pole, arcs_[i].a - goal);
    const double second = Dot(pole, arcs_[i].b - goal);
    if (i == arc || (first > 0) == (second > 0)) return;
    const Vec at = arcs_[i].a * std::abs(second) + arcs_[i].b * std::abs(first);
    if (Dot(after_start, at) > 0 && Dot(before_end, at) > 0) left = !left;
  });
  return left;
}

bool ArcIndex::Encloses(const Vec& point) const {
  constexpr double kClearlyAside = 1e-7;
  size_t best = 0;
  double farthest = 0;
  for (size_t i = 0; i < arcs_.size() && farthest < kClearlyAside; ++i) {
    const double aside = std::abs(Dot(Normal(arcs_[i].a, arcs_[i].b), point - arcs_[i].a));
    if (aside > farthest) best = i;
    farthest = std::max(farthest, aside);
  }
  return SharesLeftSide(point, best);
}

void AppendArcs(std::vector<Arc>& arcs, std::span<const Point> path) {
  if (path.size() == 1) arcs.push_back({path[0].v, path[0].v});
  for (size_t i = 1; i < path.size(); ++i) arcs.push_back({path[i - 1].v, path[i].v});
}

}  // namespace tarn::geo
