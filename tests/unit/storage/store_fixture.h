// A table store in a scratch folder, and a plain table to fill it with.
#pragma once

#include <filesystem>
#include <set>

#include "base/system.h"
#include "formats/random_columns.h"
#include "storage/table_store.h"

namespace tarn::testing {

struct ScratchFolder {
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  const std::string path = ::testing::TempDir() + "tarn-" + RandomHex(16);
};

using Ids = std::multiset<int64_t>;

// An id, which is the partition key and the clustering column, and text to give it bulk.
inline storage::Layout IdLayout() {
  return {
      SchemaOf({TypeKind::kInt64, TypeKind::kString}),
      {.kind = storage::Partitioning::Kind::kIntegerRange, .end = 1'000'000, .interval = 500'000},
      {0}};
}

inline Batch IdRows(const Ids& ids, bool needs_file) {
  ColumnBuilder numbers(TypeKind::kInt64);
  for (const int64_t id : ids) numbers.Append(id);
  const Value bulk = Value::String(std::string(needs_file ? 300'000 / ids.size() : 3, 'x'));
  return {ids.size(), {numbers.Finish(), Repeat(bulk.cell(), ids.size())}};
}

inline Ids IdsOf(const storage::Version& version) {
  Ids ids;
  std::vector<uint32_t> kept;
  for (const storage::LiveSegment& live : version.segments) {
    const Column column = Must(live.segment->Read(IdLayout().schema[0])).Flat();
    live.deleted.Complement(0, column.size, kept);
    for (const uint32_t row : kept) ids.insert(column.As<int64_t>()[row]);
  }
  return ids;
}

struct Store {
  Store(FileSystem& files, const std::string& path, const Clock& clock, size_t limit = 1 << 30)
      : memory(limit),
        directory(Must(storage::DataDirectory::Open(files, path))),
        meta(Must(storage::MetaStore::Open(*directory, false))),
        tables(Must(storage::TableStore::Open(*directory, *meta, clock, memory))) {}

  Result<std::vector<storage::LiveSegment>> Write(const storage::Layout& layout,
                                                  const Batch& rows) const {
    const auto writer = tables->NewWriter(layout);
    TARN_CHECK(writer->Add(rows));
    return writer->Finish();
  }

  Status Commit(const std::string& table, storage::TableEdit edit) const {
    edit.definition = edit.definition.value_or("definition");
    return meta->Commit(
        [&](storage::WriteBatch& batch) { return tables->Stage(batch, table, edit).status(); });
  }

  Status Insert(const std::string& table, const Ids& ids, bool needs_file) const {
    TARN_TRY(auto segments, Write(IdLayout(), IdRows(ids, needs_file)));
    return Commit(table, {.added = std::move(segments)});
  }

  // Deletes the ids that are multiples of `divisor`.
  Result<storage::TableEdit> Deletion(const std::string& table, int64_t divisor) const {
    TARN_TRY(const storage::VersionPtr version, tables->Latest(table));
    storage::TableEdit edit;
    for (const storage::LiveSegment& live : version->segments) {
      TARN_TRY(const DecodedColumn ids, live.segment->Read(IdLayout().schema[0]));
      std::vector<uint32_t> rows;
      for (uint32_t row = 0; row < ids.values.size; ++row) {
        if (ids.values.As<int64_t>()[row] % divisor == 0) rows.push_back(row);
      }
      edit.removed.push_back(live);
      edit.added.push_back({live.segment, live.deleted.With(rows)});
    }
    return edit;
  }

  Status Compact(const std::string& table) const {
    TARN_TRY(const storage::VersionPtr version, tables->Latest(table));
    return tables->Compact(table, *version, IdLayout());
  }

  Status Collect(Micros horizon) const {
    return tables->Collect([=](const std::string&) { return horizon; });
  }

  Ids Read(const std::string& table) const { return IdsOf(*Must(tables->Latest(table))); }

  std::vector<std::string> SegmentFiles() const {
    return Must(directory->files().List(Must(directory->Folder("segments"))));
  }

  void ExpectIntact() const {
    Must(meta->Verify());
    Must(tables->Verify([](const Error& error) { ADD_FAILURE() << error.message; }));
  }

  MemoryBudget memory;
  std::unique_ptr<storage::DataDirectory> directory;
  std::unique_ptr<storage::MetaStore> meta;
  std::unique_ptr<storage::TableStore> tables;
};

}  // namespace tarn::testing
