// What holds through a crash at any point:
//
//  1. A file is written once. Its bytes and its name are synced before any commit names it.
//  2. A version exists only in the MetaStore. One commit holds the table's new state, the step back
//     to the last, and the records and uses of its new segments; a crash leaves all or none.
//  3. Commits become durable in order, and none is acknowledged before it is.
//  4. A segment has a stored use for each place in which a retained version holds it. A use ends in
//     the commit that forgets the last such version.
//  5. A segment is erased only if it has no use and nothing in memory holds it. A file is unlinked
//     only after a synced commit shows that no segment lies in it, and if nothing holds it.
//  6. So all that a crash can leave is files that no commit names, and Collect removes those.
//     Opening the store needs no recovery of its own.
//  7. Every byte is checked against a checksum as it is read.
//
// Locks are taken in this order: `collect_mutex`, the MetaStore's commit lock, `rewind_mutex`,
// `mutex`, those of the SegmentStore and its files, the MetaStore's connection.
#include "storage/table_store.h"

#include <algorithm>
#include <set>
#include <shared_mutex>

#include "storage/compaction.h"
#include "storage/history.h"
#include "storage/keys.h"
#include "storage/segment_writer.h"

namespace tarn::storage {
namespace {

using HeadPtr = std::shared_ptr<const Head>;

std::shared_ptr<const std::string> DefinitionAfter(const Version& base, const TableEdit& edit) {
  if (edit.drop) return nullptr;
  if (!edit.definition || (base.definition && *base.definition == *edit.definition)) {
    return base.definition;
  }
  return std::make_shared<const std::string>(*edit.definition);
}

// Puts `outputs` where `inputs` stood, so that the rows keep their order as far as they can.
Result<Difference> Replacement(const Version& base, std::vector<LiveSegment> inputs,
                               std::span<const LiveSegment> outputs) {
  TARN_TRY(Difference difference, Resolve(base, {.removed = std::move(inputs)}, base.time));
  const size_t placed = std::min(outputs.size(), difference.changed.size());
  for (size_t i = 0; i < placed; ++i) difference.changed[i].second = outputs[i];
  difference.appended.assign(outputs.begin() + placed, outputs.end());
  return difference;
}

}  // namespace

Result<Version> Apply(const Version& base, const TableEdit& edit, Micros time) {
  TARN_TRY(const Difference difference, Resolve(base, edit, time));
  return Version{time, DefinitionAfter(base, edit), SegmentsAfter(base, difference)};
}

struct TableStore::Impl {
  Impl(MetaStore& store, const Clock& time, MemoryBudget& budget)
      : meta(store), clock(time), memory(budget) {}

  storage::History HistoryOf(const std::string& table) { return {meta, *segments, table}; }

  Result<HeadPtr> HeadOf(const std::string& table) {
    const std::lock_guard lock(mutex);
    if (const auto found = heads.find(table); found != heads.end()) return found->second;
    TARN_TRY(Head loaded, HistoryOf(table).LoadHead());
    auto head = std::make_shared<const Head>(std::move(loaded));
    if (head->version->definition) heads[table] = head;
    return head;
  }

  void Publish(WriteBatch& batch, const std::string& table, Head next, bool compactable) {
    const bool dropped = !next.version->definition;
    batch.OnCommit([=, this, head = std::make_shared<const Head>(std::move(next))]() mutable {
      const std::lock_guard lock(mutex);
      heads[table].swap(head);  // the old one goes with the batch, outside the locks
      if (dropped) heads.erase(table);
      if (compactable) candidates.insert(table);
    });
  }

  Status CommitMerge(const std::string& table, const Version& seen,
                     const std::vector<LiveSegment>& inputs, std::span<const LiveSegment> outputs) {
    const auto stage = [&](WriteBatch& batch) -> Status {
      TARN_TRY(const HeadPtr head, HeadOf(table));
      const Version& base = *head->version;
      if (!base.definition || !seen.definition || *base.definition != *seen.definition) {
        return MakeError(Reason::kWriteConflict, "The table was redefined");
      }
      TARN_TRY(const Difference difference, Replacement(base, inputs, outputs));
      Publish(batch, table,
              HistoryOf(table).Stage(batch, *head, difference, base.time, base.definition), false);
      return Ok();
    };
    return meta.Commit(stage, Durability::kUnsynced);
  }

  Status Forget(const std::string& table, Micros horizon) {
    const storage::History history = HistoryOf(table);
    bool any = false;
    for (bool more = true; more; any |= more) {
      const auto stage = [&](WriteBatch& batch) -> Status {
        TARN_TRY(more, history.Forget(batch, horizon));
        return more || !any ? Ok() : ForgetIfDropped(batch, table);
      };
      TARN_CHECK(meta.Commit(stage, Durability::kUnsynced));
    }
    return Ok();
  }

  Status ForgetIfDropped(WriteBatch& batch, const std::string& table) {
    TARN_TRY(const HeadPtr head, HeadOf(table));
    if (head->version->definition || !head->version->segments.empty()) return Ok();
    return HistoryOf(table).ForgetHead(batch).status();
  }

  MetaStore& meta;
  const Clock& clock;
  MemoryBudget& memory;
  std::shared_ptr<SegmentStore> segments;

  std::mutex collect_mutex;
  // Shared from reading a step back until the segments that it names are held.
  std::shared_mutex rewind_mutex;

  std::mutex mutex;
  std::unordered_map<std::string, HeadPtr> heads;  // of tables that exist
  std::set<std::string> candidates;
};

Result<std::unique_ptr<TableStore>> TableStore::Open(DataDirectory& directory, MetaStore& meta,
                                                     const Clock& clock, MemoryBudget& memory) {
  auto impl = std::make_unique<Impl>(meta, clock, memory);
  TARN_TRY(impl->segments, SegmentStore::Open(directory, meta));
  return std::unique_ptr<TableStore>(new TableStore(std::move(impl)));
}

TableStore::TableStore(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
TableStore::~TableStore() = default;

std::unique_ptr<SegmentWriter> TableStore::NewWriter(Layout layout) {
  return MakeSegmentWriter(impl_->segments, impl_->memory, std::move(layout));
}

Result<VersionPtr> TableStore::Latest(const std::string& table) {
  TARN_TRY(const HeadPtr head, impl_->HeadOf(table));
  return head->version;
}

Result<VersionPtr> TableStore::At(const std::string& table, Micros time) {
  const std::shared_lock lock(impl_->rewind_mutex);
  TARN_TRY(const HeadPtr head, impl_->HeadOf(table));
  if (head->version->time == 0) return VersionPtr();
  if (head->version->time <= time) return head->version;
  return impl_->HistoryOf(table).Rewind(*head, time);
}

Result<std::vector<Micros>> TableStore::History(const std::string& table) {
  TARN_TRY(const HeadPtr head, impl_->HeadOf(table));
  return impl_->HistoryOf(table).Times(*head);
}

Result<std::vector<Change>> TableStore::Changes(const std::string& table, Micros from,
                                                bool inserts_only) {
  const std::shared_lock lock(impl_->rewind_mutex);
  TARN_TRY(const HeadPtr head, impl_->HeadOf(table));
  return impl_->HistoryOf(table).Changes(*head, from, inserts_only);
}

Result<VersionPtr> TableStore::Stage(WriteBatch& batch, const std::string& table,
                                     const TableEdit& edit) {
  TARN_TRY(const HeadPtr head, impl_->HeadOf(table));
  const Version& base = *head->version;
  const Micros time = std::max(impl_->clock.Now(), base.time + 1);
  TARN_TRY(const Difference difference, Resolve(base, edit, time));
  Head next =
      impl_->HistoryOf(table).Stage(batch, *head, difference, time, DefinitionAfter(base, edit));
  VersionPtr version = next.version;
  impl_->Publish(batch, table, std::move(next), MayNeedMerges(*version, edit));
  return version;
}

Status TableStore::Compact(const std::string& table, const Version& seen, const Layout& layout) {
  const size_t buffer_bytes = WriteBufferBytes(impl_->memory);
  for (const auto& inputs : ChooseMerges(seen, !layout.clustering.empty(), buffer_bytes)) {
    const auto writer = MakeSegmentWriter(
        impl_->segments, impl_->memory, {.schema = layout.schema, .clustering = layout.clustering},
        inputs[0].segment->partition());
    TARN_TRY(const std::vector<LiveSegment> outputs, Rewrite(inputs, layout.schema, *writer));
    const Status committed = impl_->CommitMerge(table, seen, inputs, outputs);
    if (!committed.Is(Reason::kWriteConflict)) {
      TARN_CHECK(committed);
      continue;
    }
    const std::lock_guard lock(impl_->mutex);
    impl_->candidates.insert(table);
    break;
  }
  return Ok();
}

std::vector<std::string> TableStore::TakeCompactionCandidates() {
  const std::lock_guard lock(impl_->mutex);
  const std::set<std::string> taken = std::exchange(impl_->candidates, {});
  return {taken.begin(), taken.end()};
}

Status TableStore::Collect(const std::function<Micros(const std::string&)>& horizon) {
  const std::lock_guard collecting(impl_->collect_mutex);
  TARN_TRY(const auto tables, storage::History::Tables(impl_->meta, keys::kUndo));
  for (const std::string& table : tables) TARN_CHECK(impl_->Forget(table, horizon(table)));
  // Waits for those who may have read a step that is now forgotten.
  std::unique_lock(impl_->rewind_mutex).unlock();
  return impl_->segments->Sweep();
}

Result<int64_t> TableStore::Verify(const std::function<void(const Error&)>& report) {
  const std::lock_guard collecting(impl_->collect_mutex);
  TARN_TRY(const auto tables, storage::History::Tables(impl_->meta, keys::kNow));
  for (const std::string& table : tables) {
    const Result<std::vector<Micros>> times = History(table);
    const Status oldest =
        !times.ok() || times->empty() ? times.status() : At(table, times->front()).status();
    if (!oldest.ok()) report(oldest.error());
  }
  return impl_->segments->Verify(report);
}

}  // namespace tarn::storage
