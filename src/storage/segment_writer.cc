#include "storage/segment_writer.h"

#include <algorithm>
#include <map>

#include "formats/parallel.h"
#include "storage/clustering.h"
#include "values/column_builder.h"

namespace tarn::storage {
namespace {

// A whole write of up to this logical size needs no file.
constexpr int64_t kInlineBytes = 256 << 10;
constexpr int64_t kFileBytes = 256 << 20;
// A file's footer is held in memory whole, by its writer and its readers.
constexpr size_t kFileColumnChunks = 8192;
constexpr size_t kSortBytesPerRow = sizeof(RowRef) + 16;
// Fewer values than this are not worth another thread.
constexpr size_t kParallelValues = 32'768;

bool OwnsBuffers(const Column& column) {
  const bool has_buffers = column.data != nullptr || column.validity != nullptr;
  return (column.owner || !has_buffers) && std::ranges::all_of(column.children, OwnsBuffers);
}

Status ForEach(size_t count, size_t values, const std::function<void(size_t)>& step) {
  if (values >= kParallelValues) {
    return formats::ForEachInParallel(count, [&](size_t index) {
      step(index);
      return Ok();
    });
  }
  for (size_t index = 0; index < count; ++index) step(index);
  return Ok();
}

// Sorts buffered rows into partitions.
class Partitioner {
 public:
  using Partitions = std::map<std::string, std::vector<RowRef>>;

  Partitioner(const Layout& layout, std::string only)
      : partitioning_(layout.partitioning),
        key_(partitioning_.kind == Partitioning::Kind::kIngestionTime ? layout.schema.size()
                                                                      : partitioning_.field),
        only_(std::move(only)) {}

  void Add(const Batch& batch, uint32_t number) {
    const bool single = partitioning_.kind == Partitioning::Kind::kNone;
    std::vector<RowRef>* same = single ? &partitions_[only_] : nullptr;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      (single ? *same : RowsOf({batch.columns[key_], row})).push_back({number, row});
    }
  }

  Partitions Take() {
    spans_.clear();
    recent_ = 0;
    return std::exchange(partitions_, {});
  }

 private:
  struct Span {
    int64_t first;
    int64_t last;
    std::vector<RowRef>* rows;
  };

  std::vector<RowRef>& RowsOf(Cell key) {
    if (key.is_null()) return partitions_[std::string(kNullPartition)];
    const int64_t value = key.integer();
    if (spans_.empty() || value < spans_[recent_].first || value > spans_[recent_].last) {
      auto span = std::ranges::lower_bound(spans_, value, {}, &Span::last);
      if (span == spans_.end() || value < span->first) {
        const auto [first, last] = PartitionSpan(partitioning_, key.kind(), value);
        span = spans_.insert(span, {first, last, &partitions_[PartitionOf(partitioning_, key)]});
      }
      recent_ = span - spans_.begin();
    }
    return *spans_[recent_].rows;
  }

  const Partitioning partitioning_;
  const size_t key_;
  const std::string only_;
  Partitions partitions_;
  std::vector<Span> spans_;  // in order
  size_t recent_ = 0;
};

class BufferedWriter final : public SegmentWriter {
 public:
  BufferedWriter(std::shared_ptr<SegmentStore> store, MemoryBudget& memory, Layout layout,
                 std::string partition)
      : store_(std::move(store)),
        layout_(std::move(layout)),
        buffer_limit_(WriteBufferBytes(memory)),
        partitioner_(layout_, std::move(partition)),
        reservation_(memory) {}

  Status Add(Batch batch) override {
    // Rows that need no sorting go out as soon as they fill a segment.
    const bool streaming =
        layout_.clustering.empty() && layout_.partitioning.kind == Partitioning::Kind::kNone;
    const size_t row_bytes = batch.MemoryBytes() / std::max<size_t>(batch.rows, 1) + 1;
    for (size_t done = 0; done < batch.rows;) {
      const size_t count = std::min(batch.rows - done, kSegmentRows - (streaming ? rows_ : 0));
      TARN_CHECK(Buffer(count == batch.rows ? batch : batch.Slice(done, count), row_bytes));
      done += count;
      if ((streaming && rows_ == kSegmentRows) || reservation_.bytes() >= buffer_limit_) {
        TARN_CHECK(Flush(/*in_file=*/true));
      }
    }
    return Ok();
  }

  Result<std::vector<LiveSegment>> Finish() override {
    const auto values = static_cast<int64_t>(rows_ * layout_.schema.size());
    TARN_CHECK(Flush(!segments_.empty() || std::max(logical_bytes_, values) > kInlineBytes));
    TARN_CHECK(CloseFile());
    return std::move(segments_);
  }

 private:
  Status Buffer(Batch batch, size_t row_bytes) {
    int64_t logical_bytes = 0;
    for (Column& column : batch.columns) {
      logical_bytes += LogicalBytes(column);
      if (OwnsBuffers(column)) continue;
      ColumnBuilder copy(column.type, column.size);
      copy.AppendColumn(column);
      column = copy.Finish();
    }
    // A slice counts all the memory of what it was cut from, so that is only an upper bound.
    const size_t likely = logical_bytes + batch.rows * batch.columns.size() * sizeof(Text);
    const size_t bytes = std::clamp<size_t>(row_bytes * batch.rows, logical_bytes, 2 * likely) +
                         batch.rows * kSortBytesPerRow;
    if (!reservation_.Grow(bytes).ok()) {
      TARN_CHECK(Flush(/*in_file=*/true));
      TARN_CHECK(reservation_.Grow(bytes));
    }
    partitioner_.Add(batch, static_cast<uint32_t>(batches_.size()));
    rows_ += batch.rows;
    logical_bytes_ += logical_bytes;
    batches_.push_back(std::move(batch));
    return Ok();
  }

  Status Flush(bool in_file) {
    if (rows_ == 0) return Ok();
    Partitioner::Partitions partitions = partitioner_.Take();
    std::vector<std::span<RowRef>> unsorted;
    for (auto& [id, rows] : partitions) unsorted.emplace_back(rows);
    TARN_CHECK(ForEach(unsorted.size(), rows_ * layout_.clustering.size(),
                       [&](size_t i) { SortRows(batches_, layout_.clustering, unsorted[i]); }));
    const size_t row_bytes = logical_bytes_ / rows_ + 1;
    const size_t most_bytes = std::min<size_t>(kSegmentBytes, buffer_limit_ / 2);
    const size_t most_rows = std::clamp<size_t>(most_bytes / row_bytes, 1, kSegmentRows);
    const uint64_t run = store_->NextId();
    for (const auto& [partition, rows] : partitions) {
      for (size_t first = 0; first < rows.size(); first += most_rows) {
        const size_t count = std::min(most_rows, rows.size() - first);
        TARN_CHECK(WriteSegment({.run = run, .partition = partition, .rows = count},
                                std::span(rows).subspan(first, count), in_file));
      }
    }
    batches_.clear();
    rows_ = 0;
    logical_bytes_ = 0;
    reservation_.Clear();
    return Ok();
  }

  Status WriteSegment(SegmentRecord record, std::span<const RowRef> rows, bool in_file) {
    const size_t width = layout_.schema.size();
    Batch batch{rows.size(), std::vector<Column>(width)};
    record.columns.resize(width);
    TARN_CHECK(ForEach(width, rows.size() * width, [&](size_t i) {
      const Field& field = layout_.schema[i];
      batch.columns[i] = Gather(batches_, i, rows).WithType(field.type);
      record.columns[i] = {field.id, ComputeStatistics(batch.columns[i])};
    }));
    if (in_file && width > 0) {
      if (file_ && (file_->size() >= kFileBytes || groups_ * width >= kFileColumnChunks)) {
        TARN_CHECK(CloseFile());
      }
      if (!file_) TARN_CHECK(OpenFile());
      TARN_CHECK(parquet_->Append(batch));
      record.file = file_;
      record.group = groups_++;
    }
    segments_.push_back({store_->Make(std::move(record), batch)});
    return Ok();
  }

  Status OpenFile() {
    TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
    TARN_TRY(auto file, store_->files().Create());
    TARN_TRY(parquet_, arrow->WriteStoredParquet(layout_.schema, [file](std::string_view bytes) {
      return file->Append(bytes);
    }));
    file_ = std::move(file);
    groups_ = 0;
    return Ok();
  }

  Status CloseFile() {
    if (!file_) return Ok();
    TARN_CHECK(parquet_->Finish());
    parquet_ = nullptr;
    return std::exchange(file_, nullptr)->Seal();
  }

  const std::shared_ptr<SegmentStore> store_;
  const Layout layout_;
  const size_t buffer_limit_;

  std::vector<Batch> batches_;
  Partitioner partitioner_;
  size_t rows_ = 0;
  int64_t logical_bytes_ = 0;
  MemoryReservation reservation_;

  std::shared_ptr<DataFile> file_;
  std::unique_ptr<formats::BatchWriter> parquet_;
  size_t groups_ = 0;
  std::vector<LiveSegment> segments_;
};

}  // namespace

size_t WriteBufferBytes(const MemoryBudget& memory) {
  // Writing a buffer out takes about three times its size, beside the program and the readers.
  constexpr size_t kSpokenFor = 96 << 20;
  const size_t spare =
      std::max(memory.limit() - std::min(memory.limit(), kSpokenFor), memory.limit() / 4);
  // Below Arrow's 2 GiB for the text of one column.
  return std::min<size_t>(spare / 4, size_t{1536} << 20);
}

std::unique_ptr<SegmentWriter> MakeSegmentWriter(std::shared_ptr<SegmentStore> store,
                                                 MemoryBudget& memory, Layout layout,
                                                 std::string partition) {
  return std::make_unique<BufferedWriter>(std::move(store), memory, std::move(layout),
                                          std::move(partition));
}

}  // namespace tarn::storage
