// The lineage of the last 30 days, in the metadata store. It checks no access.
//
// What a job moved from one entity to another is an edge. Jobs that move the same columns between
// the same two share it, so a search costs as much as its answer however often those jobs ran.
#pragma once

#include <optional>
#include <span>

#include "jobs/lineage/flow.h"
#include "storage/meta_store.h"

namespace tarn::jobs::lineage {

inline constexpr Micros kRetention = 30 * kDay;

struct Edge {
  // The id of the pair of entities, a slash, and an id for the project and the columns.
  std::string id;
  std::string project;  // of its jobs
  std::string source;
  std::string target;
  std::set<ColumnLink> columns;
  Period period;
};

// A stored Process. Its id has its job's id in it, and newer ones sort first.
struct ProcessRecord {
  std::string id;
  std::string job;
  std::string kind;
  Period period;
  std::vector<std::string> edges;
};

enum class Side { kSource, kTarget };

// 16 hexadecimal digits that stand for `parts`, in every release.
std::string StableId(std::span<const std::string_view> parts);

// Thread-safe and cheap to make. Locations may be in any letter case.
class LinkStore {
 public:
  explicit LinkStore(storage::MetaStore& meta) : meta_(meta) {}

  // Call it inside a commit.
  void Stage(storage::WriteBatch& batch, const Process& process) const;
  // Forgets the processes that ended before `time`, and the edges that only they made.
  Status EraseOlderThan(Micros time);

  // The least id, from `from` on, of a pair with `entity` on that side. Backticks do not count.
  Result<std::optional<std::string>> NextPair(std::string_view location, Side side,
                                              std::string_view entity, std::string_view from) const;
  Result<std::vector<Edge>> EdgesOfPair(std::string_view pair) const;
  Result<std::optional<Edge>> FindEdge(std::string_view id) const;
  // The ids and periods of at most `most` processes that made the edge, from the id `from` on.
  Result<std::vector<std::pair<std::string, Period>>> Uses(std::string_view edge,
                                                           std::string_view from,
                                                           size_t most) const;
  // At most `most`, from the id `from` on.
  Result<std::vector<ProcessRecord>> Processes(std::string_view project, std::string_view location,
                                               std::string_view from, size_t most) const;

 private:
  Status StageErasure(storage::WriteBatch& batch, std::string_view process_key, Micros time) const;

  storage::MetaStore& meta_;
};

}  // namespace tarn::jobs::lineage
