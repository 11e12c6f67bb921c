// A tree of boxes over arcs, for finding those near a place without trying them all.
#pragma once

#include <cstdint>
#include <vector>

#include "values/geography/sphere.h"

namespace tarn::geo {

struct Box {
  // Holds the whole arc, with kSnap to spare.
  static Box Around(const Arc& arc);
  // No chord between a point of each is shorter.
  double GapTo(const Box& other) const;

  Vec low;
  Vec high;
};

class ArcIndex {
 public:
  ArcIndex() = default;
  explicit ArcIndex(std::vector<Arc> arcs);

  const std::vector<Arc>& arcs() const { return arcs_; }

  // Calls `visit(i)` for at least each arc with `cost(box) <= limit` for every box around it,
  // cheaper boxes first. `visit` may lower `limit`.
  template <typename Cost, typename Visit>
  void Search(const Cost& cost, const double& limit, const Visit& visit) const {
    if (!nodes_.empty() && cost(nodes_[0].box) <= limit) Descend(0, cost, limit, visit);
  }

  // Where the arcs are closed rings: whether a way from `point` to the left side of arc `arc`
  // crosses them an even number of times. `point` must be off that arc's great circle.
  bool SharesLeftSide(const Vec& point, size_t arc) const;
  // Where the arcs are rings with an area on their left, of which there is at least one: whether
  // that holds `point`. On a ring the answer may be either.
  bool Encloses(const Vec& point) const;

 private:
  struct Node {
    Box box;
    uint32_t begin;  // in order_
    uint32_t end;
    uint32_t second_child = 0;  // none in a leaf. The first follows its parent
  };

  uint32_t Build(std::span<const Box> boxes, uint32_t begin, uint32_t end);

  template <typename Cost, typename Visit>
  void Descend(uint32_t at, const Cost& cost, const double& limit, const Visit& visit) const {
    const Node& node = nodes_[at];
    if (node.second_child == 0) {
      for (uint32_t i = node.begin; i < node.end; ++i) visit(order_[i]);
      return;
    }
    std::pair<double, uint32_t> children[] = {
        std::pair(cost(nodes_[at + 1].box), at + 1),
        std::pair(cost(nodes_[node.second_child].box), node.second_child)};
    if (children[1] < children[0]) std::swap(children[0], children[1]);
    for (const auto& [child_cost, child] : children) {
      if (child_cost <= limit) Descend(child, cost, limit, visit);
    }
  }

  std::vector<Arc> arcs_;
  std::vector<uint32_t> order_;
  std::vector<Node> nodes_;
};

// Appends the arcs of a path. A single vertex is one arc.
void AppendArcs(std::vector<Arc>& arcs, std::span<const Point> path);

}  // namespace tarn::geo
