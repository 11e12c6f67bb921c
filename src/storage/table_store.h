// Tables as chains of versions over immutable segments.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "storage/meta_store.h"
#include "storage/partitioning.h"
#include "storage/row_set.h"
#include "values/column_source.h"

namespace tarn::storage {

// Rows of one partition, sorted by the clustering columns. Its bytes stay readable while anyone
// holds it. Read finds a column by field id; it casts one whose type has since been widened, and
// matches nested fields by name. Statistics always answers, also for a column that it lacks,
// which is NULL or, if it is an ARRAY, empty.
class Segment : public ColumnSource {
 public:
  virtual uint64_t id() const = 0;
  virtual const std::string& partition() const = 0;
};

using SegmentPtr = std::shared_ptr<const Segment>;

struct LiveSegment {
  SegmentPtr segment;
  RowSet deleted;
  Micros modified = 0;  // the last commit that added or deleted rows of it; set by the store

  int64_t live_rows() const { return static_cast<int64_t>(segment->rows() - deleted.size()); }
};

struct Version {
  Micros time = 0;  // strictly increasing along a chain
  // The catalog's description of the table then, which storage does not read. nullptr if dropped.
  std::shared_ptr<const std::string> definition;
  std::vector<LiveSegment> segments;  // oldest first
};

using VersionPtr = std::shared_ptr<const Version>;

// The part of an edit that updates rows, rather than inserting or deleting them. By segment id.
struct Updates {
  std::set<uint64_t> segments;                           // those that hold the rows' new forms
  std::map<uint64_t, std::vector<uint32_t>> superseded;  // their old forms, if those are wanted
};

// Rows of one segment that a commit added or deleted.
struct Change {
  enum class Kind { kInsert, kUpdate, kDelete, kDeleteForUpdate } kind;
  Micros time;
  SegmentPtr segment;
  RowSet others;  // the segment's rows that are no part of it
};

struct TableEdit {
  std::optional<std::string> definition;  // a new one
  bool drop = false;                      // the table is gone, and all its rows
  bool truncate = false;                  // first remove every segment there is at commit time
  // First remove every segment that these partitions have at commit time.
  std::vector<std::string> truncated_partitions;
  // Segments as the writer saw them. The edit conflicts unless each is still just so.
  std::vector<LiveSegment> removed;
  // New segments, another table's, or removed ones with more rows deleted, which keep their place.
  std::vector<LiveSegment> added;
  Updates updates;
};

// `base` after `edit`, at `time`; `kWriteConflict` if `removed` does not match. Stores nothing.
Result<Version> Apply(const Version& base, const TableEdit& edit, Micros time);

// Turns batches into segments, within the memory budget. Until a commit holds them they belong to
// no table, and their files go when they do. Not thread-safe.
class SegmentWriter {
 public:
  virtual ~SegmentWriter() = default;
  // The columns are the layout's, already conformed. With ingestion-time partitioning one more
  // follows: the TIMESTAMP that picks each row's partition, which is not stored.
  virtual Status Add(Batch batch) = 0;
  // Their files are synced on return. A small write makes no file: its commit carries its bytes.
  virtual Result<std::vector<LiveSegment>> Finish() = 0;
};

// A chain is named by its table's resource name, and goes on through drops and replacements.
// Thread-safe. Chains load on first use.
class TableStore {
 public:
  static Result<std::unique_ptr<TableStore>> Open(DataDirectory& directory, MetaStore& meta,
                                                  const Clock& clock, MemoryBudget& memory);
  ~TableStore();

  std::unique_ptr<SegmentWriter> NewWriter(Layout layout);

  // The newest version; an empty, dropped one with time 0 if the name has no history.
  Result<VersionPtr> Latest(const std::string& table);
  // The newest version at or before `time`, or nullptr if none is retained.
  Result<VersionPtr> At(const std::string& table, Micros time);
  // The times of the retained versions, oldest first.
  Result<std::vector<Micros>> History(const std::string& table);
  // What the commits from `from` on have done since the table was last dropped, newest first.
  Result<std::vector<Change>> Changes(const std::string& table, Micros from, bool inserts_only);

  // Adds the next version to a commit that is being staged, at most once a table, and returns it.
  // Its cost does not grow with the table's history.
  Result<VersionPtr> Stage(WriteBatch& batch, const std::string& table, const TableEdit& edit);

  // Merges small segments, drops deleted rows and re-clusters, where that pays. The rows, their
  // `modified` times and the version's time stay as they are. It gives way to any other commit.
  // `layout` is that of `seen`, a recent version of the table.
  Status Compact(const std::string& table, const Version& seen, const Layout& layout);
  // The tables written since the last call that Compact could improve.
  std::vector<std::string> TakeCompactionCandidates();

  // Forgets the versions that were superseded before `horizon(table)`, and unlinks the files that
  // nothing holds any more, those that a crash left included.
  Status Collect(const std::function<Micros(const std::string& table)>& horizon);

  // Reads every table's history and every stored byte, and reports each thing that is damaged.
  // Returns how many segments there are.
  Result<int64_t> Verify(const std::function<void(const Error&)>& report);

 private:
  struct Impl;
  explicit TableStore(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::storage
