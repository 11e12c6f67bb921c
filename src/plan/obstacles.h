// Saying, in a user's words, why the filters of a scan do not prune it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "plan/predicate.h"

namespace tarn::plan {

struct Obstacle {
  std::string_view cause;  // for programs: "NO_FILTER", "SUBQUERY"
  std::string explanation;
};

// A partitioning or clustering column. `id` is absent if the scan does not read it.
struct KeyColumn {
  std::string name;
  std::optional<int> id;
};

// Nothing if one of `filters` can eliminate partitions on `keys`, of which there is at least one.
std::optional<Obstacle> PartitionObstacle(const Conjuncts& filters, std::span<const KeyColumn> keys,
                                          Reach reach);

// Nothing if one of `filters` can skip blocks on the first of `keys`.
std::optional<Obstacle> ClusteringObstacle(const Conjuncts& filters,
                                           std::span<const KeyColumn> keys);

}  // namespace tarn::plan
