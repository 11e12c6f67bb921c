#include "storage/segment_store.h"

#include <algorithm>
#include <set>

#include "formats/convert.h"
#include "formats/native.h"
#include "storage/keys.h"

namespace tarn::storage {
namespace {

using formats::ByteReader;
using formats::PutBytes;
using formats::PutInteger;

constexpr uint64_t kIdsReservedAtOnce = 1 << 20;

// In place of a column's size: that of each of its leaves follows.
constexpr int64_t kSizedByLeaf = -1;

std::string EncodeRecord(const SegmentRecord& record) {
  std::string out;
  PutBytes(out, record.file ? record.file->name() : "");
  PutInteger(out, static_cast<int64_t>(record.group));
  PutInteger(out, static_cast<int64_t>(record.run));
  PutBytes(out, record.partition);
  PutInteger(out, static_cast<int64_t>(record.rows));
  PutInteger(out, std::ssize(record.columns));
  Batch bounds{.rows = 1};
  for (const StoredColumn& column : record.columns) {
    PutInteger(out, column.field_id);
    formats::PutType(out, column.type());
    PutInteger(out, column.statistics.null_count);
    const std::vector<int64_t>& leaves = column.statistics.leaf_bytes;
    PutInteger(out, leaves.empty() ? column.statistics.logical_bytes : kSizedByLeaf);
    for (const int64_t bytes : leaves) PutInteger(out, bytes);
    bounds.columns.push_back(column.statistics.min.column());
    bounds.columns.push_back(column.statistics.max.column());
  }
  return out + formats::EncodeBatch(bounds);
}

std::optional<SegmentRecord> DecodeRecord(std::string_view bytes, DataFiles& files) {
  ByteReader in(bytes);
  SegmentRecord record;
  if (const std::string file(in.Bytes()); !file.empty()) record.file = files.Hold(file);
  record.group = in.Integer();
  record.run = in.Integer();
  record.partition = in.Bytes();
  record.rows = in.Integer();
  record.columns.resize(in.Count());
  std::vector<Type> types;
  for (StoredColumn& column : record.columns) {
    column.field_id = static_cast<int32_t>(in.Integer());
    types.insert(types.end(), 2, formats::ReadType(in));
    column.statistics.null_count = in.Integer();
    column.statistics.logical_bytes = in.Integer();
    if (column.statistics.logical_bytes != kSizedByLeaf) continue;
    column.statistics.logical_bytes = 0;
    for (size_t leaf = CountLeaves(types.back()); leaf > 0; --leaf) {
      column.statistics.logical_bytes += column.statistics.leaf_bytes.emplace_back(in.Integer());
    }
  }
  Result<Batch> bounds = formats::DecodeBatch(in.rest(), types);
  if (!bounds.ok()) return std::nullopt;
  for (size_t i = 0; i < record.columns.size(); ++i) {
    record.columns[i].statistics.min = Value(std::move(bounds->columns[2 * i]));
    record.columns[i].statistics.max = Value(std::move(bounds->columns[2 * i + 1]));
  }
  return record;
}

// Each column apart, so that one can be decoded alone.
std::string EncodeRows(const Batch& rows) {
  std::string out;
  for (const Column& column : rows.columns)
    PutBytes(out, formats::EncodeBatch({rows.rows, {column}}));
  return out;
}

Value ConvertBound(const Value& bound, const Type& type) {
  if (bound.is_null()) return Value::Null(type);
  Result<Column> converted = formats::Convert(bound.column(), type);
  return converted.ok() ? Value(*std::move(converted)) : Value::Null(type);
}

}  // namespace

StoredSegment::StoredSegment(std::shared_ptr<SegmentStore> store, SegmentRecord record, bool stored,
                             std::string unstored)
    : store_(std::move(store)),
      record_(std::move(record)),
      cache_key_(Format("segment/{}", record_.id)),
      unstored_(stored ? nullptr : std::make_shared<const std::string>(std::move(unstored))) {}

StoredSegment::~StoredSegment() { store_->Release(record_.id); }

std::optional<size_t> StoredSegment::Position(const Field& field) const {
  const std::vector<StoredColumn>& columns = record_.columns;
  const auto usual = static_cast<size_t>(field.id - 1);
  if (usual < columns.size() && columns[usual].field_id == field.id) return usual;
  const auto found = std::ranges::find(columns, field.id, &StoredColumn::field_id);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

std::shared_ptr<const std::string> StoredSegment::Unstored() const {
  const std::lock_guard lock(mutex_);
  return unstored_;
}

Result<DecodedColumn> StoredSegment::ReadStored(size_t column) const {
  const Type& type = record_.columns[column].type();
  if (record_.file) return record_.file->Read(record_.group, column, type);
  std::shared_ptr<const std::string> rows = Unstored();
  if (!rows) {
    TARN_TRY(auto stored, store_->meta_.Get(keys::With(keys::kInline, id())));
    rows = std::make_shared<const std::string>(std::move(stored).value_or(""));
  }
  ByteReader in(*rows);
  for (size_t skipped = 0; skipped < column; ++skipped) in.Bytes();
  Result<Batch> decoded = formats::DecodeBatch(in.Bytes(), {&type, 1});
  if (!decoded.ok()) return store_->Damaged(id());
  return DecodedColumn{std::move(decoded->columns[0])};
}

Result<DecodedColumn> StoredSegment::Read(const Field& field) const {
  const std::optional<size_t> column = Position(field);
  if (!column) return DecodedColumn{formats::AbsentColumn(field.type, rows())};
  TARN_TRY(DecodedColumn stored, ReadStored(*column));
  return formats::Convert(std::move(stored), field.type);
}

std::optional<ColumnStatistics> StoredSegment::Statistics(const Field& field) const {
  const auto row_count = static_cast<int64_t>(rows());
  const std::optional<size_t> column = Position(field);
  if (!column) {
    const Value null = Value::Null(field.type);
    return ColumnStatistics{field.type.Is(TypeKind::kArray) ? 0 : row_count, 0, null, null};
  }
  ColumnStatistics statistics = record_.columns[*column].statistics;
  if (statistics.min.type() == field.type) return statistics;
  statistics.leaf_bytes.clear();
  statistics.min = ConvertBound(statistics.min, field.type);
  statistics.max = ConvertBound(statistics.max, field.type);
  if (!statistics.min.is_null()) {
    statistics.logical_bytes =
        tarn::LogicalBytes(statistics.min.cell()) * (row_count - statistics.null_count);
  }
  return statistics;
}

int64_t StoredSegment::LogicalBytes() const {
  int64_t bytes = 0;
  for (const StoredColumn& column : record_.columns) bytes += column.statistics.logical_bytes;
  return bytes;
}

Result<std::shared_ptr<SegmentStore>> SegmentStore::Open(DataDirectory& directory,
                                                         MetaStore& meta) {
  TARN_TRY(const auto reserved, meta.Get(keys::kNextId));
  return std::make_shared<SegmentStore>(directory, meta,
                                        reserved ? keys::LastNumber(*reserved) : 1);
}

SegmentStore::SegmentStore(DataDirectory& directory, MetaStore& meta, uint64_t next_id)
    : meta_(meta),
      directory_(directory.path()),
      files_(std::make_shared<DataFiles>(directory, meta)),
      next_id_(next_id),
      reserved_(next_id) {}

void SegmentStore::ReserveIds(WriteBatch& batch) {
  if (next_id_ <= reserved_) return;
  const uint64_t reserved = next_id_ + kIdsReservedAtOnce;
  batch.Put(std::string(keys::kNextId), keys::With("", reserved));
  batch.OnCommit([this, reserved] { reserved_ = reserved; });
}

SegmentPtr SegmentStore::Make(SegmentRecord record, const Batch& rows) {
  record.id = NextId();
  std::string encoded = record.file ? "" : EncodeRows(rows);
  SegmentPtr segment = std::make_shared<const StoredSegment>(shared_from_this(), std::move(record),
                                                             false, std::move(encoded));
  const std::lock_guard lock(mutex_);
  held_[segment->id()] = segment;
  return segment;
}

Result<SegmentPtr> SegmentStore::Load(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (const auto held = held_.find(id); held != held_.end()) {
    if (SegmentPtr segment = held->second.lock()) return segment;
  }
  TARN_TRY(const auto bytes, meta_.Get(keys::With(keys::kSegment, id)));
  std::optional<SegmentRecord> record = DecodeRecord(bytes.value_or(""), *files_);
  if (!record) return Damaged(id);
  record->id = id;
  SegmentPtr segment =
      std::make_shared<const StoredSegment>(shared_from_this(), *std::move(record), true);
  held_[id] = segment;
  return segment;
}

void SegmentStore::Release(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (const auto held = held_.find(id); held != held_.end() && held->second.expired()) {
    held_.erase(held);
  }
}

Error SegmentStore::Damaged(uint64_t id) const {
  return MakeError(Reason::kDataLoss, "{}/meta.db is damaged: segment {} cannot be read",
                   directory_, id);
}

void SegmentStore::AddUse(WriteBatch& batch, const SegmentPtr& segment, uint64_t place) {
  const StoredSegment& stored = StoredSegment::Of(*segment);
  const SegmentRecord& record = stored.record();
  batch.Put(keys::With(keys::With(keys::kUse, record.id), place), "");
  const std::shared_ptr<const std::string> rows = stored.Unstored();
  if (!rows) return;
  batch.Put(keys::With(keys::kSegment, record.id), EncodeRecord(record));
  if (record.file) {
    record.file->Record(batch);
    batch.Put(keys::With(keys::Named(keys::kFileUse, record.file->name()), record.id), "");
  } else {
    batch.Put(keys::With(keys::kInline, record.id), *rows);
  }
  batch.OnCommit([segment, &stored] {
    const std::lock_guard lock(stored.mutex_);
    stored.unstored_ = nullptr;
  });
}

void SegmentStore::EndUse(WriteBatch& batch, uint64_t id, uint64_t place) {
  batch.Erase(keys::With(keys::With(keys::kUse, id), place));
  batch.Put(keys::With(keys::kGarbage, id), "");
}

Result<std::vector<uint64_t>> SegmentStore::Ids(std::string_view prefix) const {
  std::vector<uint64_t> ids;
  TARN_CHECK(meta_.Scan(prefix, {}, [&](std::string_view key, std::string_view) {
    ids.push_back(keys::LastNumber(key));
    return true;
  }));
  return ids;
}

// Only a commit can add a use, and only of a segment that it holds, so what this finds stays true.
Status SegmentStore::StageErasure(WriteBatch& batch, uint64_t id) {
  TARN_TRY(const bool used, AnyKey(meta_, keys::With(keys::kUse, id)));
  if (const std::lock_guard lock(mutex_); !used && held_.contains(id)) return Ok();
  batch.Erase(keys::With(keys::kGarbage, id));
  if (used) return Ok();
  TARN_TRY(const auto record, meta_.Get(keys::With(keys::kSegment, id)));
  batch.Erase(keys::With(keys::kSegment, id));
  const std::string file(record ? ByteReader(*record).Bytes() : "");
  batch.Erase(keys::With(file.empty() ? keys::kInline : keys::Named(keys::kFileUse, file), id));
  return Ok();
}

Status SegmentStore::Sweep() {
  constexpr size_t kErasuresPerCommit = 1000;
  TARN_TRY(const std::vector<uint64_t> ids, Ids(keys::kGarbage));
  for (size_t first = 0; first < ids.size(); first += kErasuresPerCommit) {
    const auto stage = [&](WriteBatch& batch) -> Status {
      for (size_t i = first; i < std::min(first + kErasuresPerCommit, ids.size()); ++i) {
        TARN_CHECK(StageErasure(batch, ids[i]));
      }
      return Ok();
    };
    TARN_CHECK(meta_.Commit(stage, Durability::kUnsynced));
  }
  return files_->Sweep();
}

Result<int64_t> SegmentStore::Verify(const std::function<void(const Error&)>& report) {
  TARN_TRY(const std::vector<uint64_t> ids, Ids(keys::kSegment));
  std::set<std::string> seen_files;
  const auto verify = [&](uint64_t id) -> Status {
    TARN_TRY(const SegmentPtr segment, Load(id));
    const StoredSegment& stored = StoredSegment::Of(*segment);
    if (const auto& file = stored.record().file) {
      return seen_files.insert(file->name()).second ? file->Verify() : Ok();
    }
    for (size_t i = 0; i < stored.record().columns.size(); ++i) TARN_CHECK(stored.ReadStored(i));
    return Ok();
  };
  for (const uint64_t id : ids) {
    if (const Status status = verify(id); !status.ok()) report(status.error());
  }
  return std::ssize(ids);
}

}  // namespace tarn::storage
