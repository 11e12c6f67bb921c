#include "jobs/rows.h"

#include <algorithm>

namespace tarn::jobs {
namespace {

Result<Batch> DecodeWhole(const ColumnSource& source, const Schema& schema) {
  Batch batch{.rows = source.rows()};
  for (const Field& field : schema) {
    TARN_TRY(const DecodedColumn column, source.Read(field));
    batch.columns.push_back(column.Flat());
  }
  return batch;
}

int64_t LiveRows(const plan::Piece& piece) {
  return static_cast<int64_t>(piece.source->rows() - piece.deleted.size());
}

}  // namespace

Result<Batch> PageCache::Decode(const ColumnSource& source, const Schema& schema) {
  constexpr size_t kMostPieces = 4;
  constexpr size_t kFewestRows = 1000;
  if (source.cache_key().empty() || source.rows() < kFewestRows) return DecodeWhole(source, schema);
  std::string key(source.cache_key());
  for (const Field& field : schema)
    key += Format("/{} {} {}", field.id, field.name, field.type.ToString());
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(recent_, key, &std::pair<std::string, Batch>::first);
    if (found != recent_.end()) return found->second;
  }
  TARN_TRY(Batch batch, DecodeWhole(source, schema));
  const std::lock_guard lock(mutex_);
  if (recent_.size() == kMostPieces) recent_.erase(recent_.begin());
  recent_.emplace_back(std::move(key), batch);
  return batch;
}

void PageCache::Clear() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
}

Rows::Rows(Schema schema, std::vector<plan::Piece> pieces, PageCache* cache)
    : schema_(std::move(schema)), pieces_(std::move(pieces)), cache_(cache) {
  for (const plan::Piece& piece : pieces_) size_ += LiveRows(piece);
}

Result<Batch> Rows::Read(int64_t start, int64_t most) const {
  for (const plan::Piece& piece : pieces_) {
    if (start >= LiveRows(piece)) {
      start -= LiveRows(piece);
      continue;
    }
    const size_t count = std::min(most, LiveRows(piece) - start);
    TARN_TRY(const Batch whole, cache_ != nullptr ? cache_->Decode(*piece.source, schema_)
                                                  : DecodeWhole(*piece.source, schema_));
    if (piece.deleted.empty()) return whole.Slice(start, count);
    std::vector<uint32_t> live;
    piece.deleted.Complement(0, whole.rows, live);
    return whole.Take(std::span(live).subspan(start, count));
  }
  return Batch();
}

Status Rows::ReadAll(const BatchSink& sink) const {
  for (const plan::Piece& piece : pieces_) {
    TARN_TRY(Batch batch, Rows(schema_, {piece}).Read(0, INT64_MAX));
    if (batch.rows > 0) TARN_CHECK(sink(std::move(batch)));
  }
  return Ok();
}

RowsPtr MakeRows(Schema schema, Batch batch) {
  std::vector<plan::Piece> pieces;
  if (batch.rows > 0) pieces.push_back({MakeMemorySource(schema, std::move(batch))});
  return std::make_shared<const Rows>(std::move(schema), std::move(pieces));
}

}  // namespace tarn::jobs
