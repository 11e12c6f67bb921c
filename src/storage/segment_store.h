// Segments as they are stored: their records, who uses them, and when they can go.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "storage/data_files.h"
#include "storage/table_store.h"

namespace tarn::storage {

struct StoredColumn {
  int32_t field_id = 0;
  ColumnStatistics statistics;  // its bounds have the column's type, even when they are NULL

  const Type& type() const { return statistics.min.type(); }
};

struct SegmentRecord {
  uint64_t id = 0;
  // Shared by segments that were sorted together.
  uint64_t run = 0;
  std::string partition;
  size_t rows = 0;
  std::vector<StoredColumn> columns;
  // A row group of a file; without a file, the rows are in the MetaStore.
  std::shared_ptr<DataFile> file;
  size_t group = 0;
};

class SegmentStore;

// Every Segment is one of these.
class StoredSegment final : public Segment {
 public:
  // `unstored` is the encoded rows of a new segment that has no file.
  StoredSegment(std::shared_ptr<SegmentStore> store, SegmentRecord record, bool stored,
                std::string unstored = {});
  ~StoredSegment() override;

  static const StoredSegment& Of(const Segment& segment) {
    return static_cast<const StoredSegment&>(segment);
  }

  uint64_t id() const override { return record_.id; }
  const std::string& partition() const override { return record_.partition; }
  size_t rows() const override { return record_.rows; }
  std::string_view cache_key() const override { return cache_key_; }
  Result<DecodedColumn> Read(const Field& field) const override;
  std::optional<ColumnStatistics> Statistics(const Field& field) const override;

  const SegmentRecord& record() const { return record_; }
  int64_t LogicalBytes() const;
  Result<DecodedColumn> ReadStored(size_t column) const;

 private:
  friend class SegmentStore;
  std::optional<size_t> Position(const Field& field) const;
  // The encoded rows, until a commit has stored them.
  std::shared_ptr<const std::string> Unstored() const;

  const std::shared_ptr<SegmentStore> store_;
  const SegmentRecord record_;
  const std::string cache_key_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const std::string> unstored_;  // nullptr once the segment is stored
};

// Thread-safe.
class SegmentStore : public std::enable_shared_from_this<SegmentStore> {
 public:
  static Result<std::shared_ptr<SegmentStore>> Open(DataDirectory& directory, MetaStore& meta);
  SegmentStore(DataDirectory& directory, MetaStore& meta, uint64_t next_id);

  DataFiles& files() { return *files_; }

  // Ids increase, also across restarts as far as stored ones go: a commit that stores any must
  // call ReserveIds after taking them.
  uint64_t NextId() { return next_id_++; }
  void ReserveIds(WriteBatch& batch);

  // A new segment in `record.file` or, if there is none, of `rows`.
  SegmentPtr Make(SegmentRecord record, const Batch& rows);
  Result<SegmentPtr> Load(uint64_t id);

  // A retained version holds the segment at `place`, or no longer does. The first use stores it.
  void AddUse(WriteBatch& batch, const SegmentPtr& segment, uint64_t place);
  static void EndUse(WriteBatch& batch, uint64_t id, uint64_t place);

  // Erases the segments that have no use and that nobody holds, and then their files.
  Status Sweep();
  Result<int64_t> Verify(const std::function<void(const Error&)>& report);

 private:
  friend class StoredSegment;
  Result<std::vector<uint64_t>> Ids(std::string_view prefix) const;
  Status StageErasure(WriteBatch& batch, uint64_t id);
  void Release(uint64_t id);
  Error Damaged(uint64_t id) const;

  MetaStore& meta_;
  const std::string directory_;
  const std::shared_ptr<DataFiles> files_;
  std::atomic<uint64_t> next_id_;
  uint64_t reserved_;  // guarded by the MetaStore's commit lock

  std::mutex mutex_;
  std::unordered_map<uint64_t, std::weak_ptr<const Segment>> held_;
};

}  // namespace tarn::storage
