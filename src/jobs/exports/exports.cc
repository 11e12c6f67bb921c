#include "jobs/exports/exports.h"

#include <algorithm>

#include "engine/spark/types.h"
#include "formats/bytes.h"
#include "formats/convert.h"
#include "formats/iceberg_parquet.h"
#include "formats/parallel.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using formats::PutBytes;
using formats::PutInteger;

// Smaller batches are gathered into a row group of at least this size.
constexpr size_t kRowGroupBytes = 16 << 20;

Result<Batch> LiveRows(const plan::Piece& piece, const Schema& table,
                       std::span<const size_t> fields) {
  std::vector<uint32_t> kept;
  if (!piece.deleted.empty()) piece.deleted.Complement(0, piece.source->rows(), kept);
  Batch batch{.rows = piece.source->rows() - piece.deleted.size()};
  for (const size_t field : fields) {
    const auto constant =
        std::ranges::find(piece.constants, field, &std::pair<size_t, Value>::first);
    if (constant != piece.constants.end()) {
      batch.columns.push_back(Repeat(constant->second.cell(), batch.rows));
      continue;
    }
    TARN_TRY(const DecodedColumn column, piece.source->Read(table[field]));
    batch.columns.push_back(piece.deleted.empty() ? column.Flat() : column.Flat().Take(kept));
  }
  return batch;
}

std::string KeyOf(const Schema& table, std::span<const size_t> fields, const ExportForm& form) {
  std::string key;
  PutBytes(key, form.folder);
  PutBytes(key, ToText(SchemaToJson(form.schema)));
  for (const int32_t id : form.ids) PutInteger(key, id);
  for (const size_t field : fields) {
    PutInteger(key, table[field].id);
    PutBytes(key, table[field].name);
    PutBytes(key, table[field].type.ToString());
  }
  return key;
}

// Nothing if the pieces cannot be told from others.
std::optional<std::string> KeyOf(Pieces pieces) {
  std::string key;
  for (const plan::Piece& piece : pieces) {
    if (piece.source->cache_key().empty()) return std::nullopt;
    PutBytes(key, piece.source->cache_key());
    PutBytes(key, piece.deleted.empty() ? "" : piece.deleted.Encode());
    for (const auto& [field, value] : piece.constants) {
      PutBytes(key, engine::spark::LiteralSql(value.cell()));
    }
  }
  return key;
}

Batch InForm(Batch batch, const Schema& schema) {
  for (size_t i = 0; i < schema.size(); ++i) {
    if (i == batch.columns.size()) {
      batch.columns.push_back(formats::AbsentColumn(schema[i].type, batch.rows));
    }
    batch.columns[i] = engine::spark::Relabel(std::move(batch.columns[i]), schema[i].type);
  }
  return batch;
}

}  // namespace

Result<std::vector<ExportFilePtr>> Exports::Of(std::span<const Pieces> groups, const Schema& table,
                                               std::span<const size_t> fields,
                                               const ExportForm& form,
                                               const Cancellation& cancellation) {
  const std::string columns = KeyOf(table, fields, form);
  std::vector<std::string> keys;
  std::unordered_map<std::string, int> copies;  // a table appended to itself repeats its segments
  for (const Pieces pieces : groups) {
    const std::optional<std::string> key = KeyOf(pieces);
    keys.push_back(key ? Format("{} {}{}", ++copies[*key], columns, *key) : "");
  }
  std::vector<ExportFilePtr> files(groups.size());
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const auto found = known_.find(keys[i]); found != known_.end()) {
        files[i] = found->second.lock();
      }
    }
  }
  TARN_CHECK(formats::ForEachInParallel(groups.size(), [&](size_t i) -> Status {
    if (files[i]) return Ok();
    const auto produce = [&](const BatchSink& sink) -> Status {
      for (const plan::Piece& piece : groups[i]) {
        TARN_CHECK(cancellation.Check());
        TARN_TRY(Batch batch, LiveRows(piece, table, fields));
        TARN_CHECK(sink(std::move(batch)));
      }
      return Ok();
    };
    TARN_TRY(files[i], Write(form, produce));
    const std::lock_guard lock(mutex_);
    if (!keys[i].empty()) known_[keys[i]] = files[i];
    return Ok();
  }));
  return files;
}

Result<ExportFilePtr> Exports::Write(const ExportForm& form,
                                     const std::function<Status(const BatchSink&)>& produce) {
  const auto write = [&](const formats::ByteSink& sink) -> Status {
    TARN_TRY(const auto writer, formats::WriteIcebergParquet(form.schema, form.ids, sink));
    std::vector<Batch> pending;
    size_t bytes = 0;
    const auto flush = [&] {
      const std::vector<Batch> batches = std::exchange(pending, {});
      bytes = 0;
      return writer->Append(batches.size() == 1 ? batches[0] : Concatenate(batches));
    };
    TARN_CHECK(produce([&](Batch batch) {
      if (batch.rows == 0) return Ok();
      bytes += pending.emplace_back(InForm(std::move(batch), form.schema)).MemoryBytes();
      return bytes < kRowGroupBytes ? Ok() : flush();
    }));
    if (!pending.empty()) TARN_CHECK(flush());
    return writer->Finish();
  };
  return ExportFile::Write(files_, form.folder, "parquet", write);
}

}  // namespace tarn::jobs
