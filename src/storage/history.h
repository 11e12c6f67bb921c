// One table's versions in the MetaStore: the newest whole, and each older one as a step back.
#pragma once

#include <string>
#include <vector>

#include "storage/segment_store.h"

namespace tarn::storage {

// The newest version of a table, with what storing the next one needs.
struct Head {
  VersionPtr version;
  // For each segment, the id under which the table holds it. They increase.
  std::vector<uint64_t> places;
  uint64_t step = 0;  // the id of the last change, which may be a compaction
};

// What an edit does to the segments of a version.
struct Difference {
  // By position in the version, in order: what stands there afterwards, if anything.
  std::vector<std::pair<size_t, std::optional<LiveSegment>>> changed;
  std::vector<LiveSegment> appended;
  Updates updates;
};

// `kWriteConflict` if the edit's `removed` does not match. Segments that it adds or changes are
// marked as modified at `time`.
Result<Difference> Resolve(const Version& base, const TableEdit& edit, Micros time);
std::vector<LiveSegment> SegmentsAfter(const Version& base, const Difference& difference);

// Stateless, so the caller keeps heads and orders the calls.
class History {
 public:
  History(MetaStore& meta, SegmentStore& segments, const std::string& table);

  // The tables that have a head, or a step back: `prefix` is keys::kNow or keys::kUndo.
  static Result<std::vector<std::string>> Tables(const MetaStore& meta, std::string_view prefix);

  Result<Head> LoadHead() const;
  // Stages the step from `head` to a version at `time`, and returns the head after it.
  Head Stage(WriteBatch& batch, const Head& head, const Difference& difference, Micros time,
             std::shared_ptr<const std::string> definition) const;

  // The newest version at or before `time`, or nullptr if it is forgotten.
  Result<VersionPtr> Rewind(const Head& head, Micros time) const;
  Result<std::vector<Micros>> Times(const Head& head) const;
  // See TableStore::Changes.
  Result<std::vector<Change>> Changes(const Head& head, Micros from, bool inserts_only) const;

  // Stages forgetting some of the versions that were superseded before `horizon`. False if there
  // are none.
  Result<bool> Forget(WriteBatch& batch, Micros horizon) const;
  // Stages forgetting a dropped table that has no older versions. False if it has some.
  Result<bool> ForgetHead(WriteBatch& batch) const;

 private:
  struct Undo;
  // The steps back from versions at `from` or later, oldest first, while `wanted` says so.
  Result<std::vector<Undo>> Steps(Micros from,
                                  const std::function<bool(const Undo&)>& wanted) const;

  MetaStore& meta_;
  SegmentStore& segments_;
  const std::string now_;
  const std::string undo_;
};

}  // namespace tarn::storage
