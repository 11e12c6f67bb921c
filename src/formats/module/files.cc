// The module's entry point: Parquet and ORC files over Tarn's file layer.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <mutex>

#include "base/json.h"
#include "formats/bytes.h"
#include "formats/columnar.h"
#include "formats/iceberg_parquet.h"
#include "formats/module/arrow_columns.h"
#include "formats/module/arrow_status.h"
#include "formats/module/ipc.h"

namespace tarn::formats {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;

class InputFile final : public arrow::io::RandomAccessFile {
 public:
  explicit InputFile(ReadableFilePtr file) : file_(std::move(file)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return file_->size(); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }
  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    return ReadAt(Advance(size), size, out);
  }
  BufferResult Read(int64_t size) override { return ReadAt(Advance(size), size); }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    size = Available(position, size);
    ARROW_RETURN_NOT_OK(ToArrowStatus(
        file_->ReadAt(position, {static_cast<char*>(out), static_cast<size_t>(size)})));
    return size;
  }
  BufferResult ReadAt(int64_t position, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(Available(position, size)));
    ARROW_RETURN_NOT_OK(ReadAt(position, size, buffer->mutable_data()));
    return buffer;
  }

 private:
  int64_t Available(int64_t position, int64_t size) const {
    return position < 0 ? 0 : std::max<int64_t>(std::min(size, file_->size() - position), 0);
  }
  int64_t Advance(int64_t size) {
    return std::exchange(position_, position_ + Available(position_, size));
  }

  ReadableFilePtr file_;
  int64_t position_ = 0;
};

// Gathers Parquet's many small writes.
class OutputFile final : public arrow::io::OutputStream {
 public:
  explicit OutputFile(ByteSink sink) : sink_(std::move(sink)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    pending_.append(static_cast<const char*>(data), size);
    return pending_.size() < kBufferBytes ? arrow::Status() : ToArrowStatus(Drain());
  }

  // After a failure, or Detach, it fails without calling the sink.
  Status Drain() {
    if (state_.ok()) state_ = sink_(pending_);
    pending_.clear();
    return state_;
  }
  void Detach() { state_ = Error{Reason::kStopped, "The file was abandoned"}; }

 private:
  static constexpr size_t kBufferBytes = 256 << 10;

  ByteSink sink_;
  std::string pending_;
  int64_t position_ = 0;
  Status state_;
};

class ParquetWriter final : public BatchWriter {
 public:
  static Result<std::unique_ptr<BatchWriter>> Open(std::shared_ptr<arrow::Schema> schema,
                                                   parquet::WriterProperties::Builder& properties,
                                                   ByteSink sink, const std::string& geo = {}) {
    auto writer = std::make_unique<ParquetWriter>();
    writer->schema_ = std::move(schema);
    writer->out_ = std::make_shared<OutputFile>(std::move(sink));
    parquet::ArrowWriterProperties::Builder arrow_properties;
    arrow_properties.set_use_threads(true)->set_time_adjusted_to_utc(true);
    properties.max_row_group_length(std::numeric_limits<int32_t>::max());
    TARN_TRY(writer->file_, Unwrap(parquet::arrow::FileWriter::Open(
                                *writer->schema_, arrow::default_memory_pool(), writer->out_,
                                properties.build(), arrow_properties.build())));
    if (!geo.empty()) {
      TARN_CHECK(
          Unwrap(writer->file_->AddKeyValueMetadata(arrow::key_value_metadata({"geo"}, {geo}))));
    }
    return writer;
  }

  // Parquet's writer closes its file as it goes.
  ~ParquetWriter() override { out_->Detach(); }

  Status Append(const Batch& batch) override {
    return Guarded([&]() -> Status {
      TARN_TRY(const auto rows, ToArrow(batch, schema_));
      TARN_CHECK(Unwrap(file_->NewBufferedRowGroup()));
      return Unwrap(file_->WriteRecordBatch(*rows));
    });
  }

  Status Finish() override {
    TARN_CHECK(Guarded([&] { return Unwrap(file_->Close()); }));
    return out_->Drain();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<OutputFile> out_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

// GeoParquet's description of the GEOGRAPHY columns, or nothing if there are none.
std::string GeoMetadata(const Schema& schema) {
  JsonObject columns;
  for (const Field& field : schema) {
    if (!field.type.Is(TypeKind::kGeography)) continue;
    columns[field.name] = {
        {"encoding", "WKB"}, {"edges", "spherical"}, {"geometry_types", JsonArray()}};
  }
  if (columns.empty()) return {};
  return ToText(JsonObject{
      {"version", "1.0.0"}, {"primary_column", columns.begin()->key()}, {"columns", columns}});
}

// Reads single columns of row groups. Thread-safe.
class ParquetColumns {
 public:
  Status Open(ReadableFilePtr file) {
    input_ = std::make_shared<InputFile>(std::move(file));
    TARN_TRY(plain_, NewReader(parquet::ArrowReaderProperties()));
    parquet::ArrowReaderProperties coded;
    for (const parquet::arrow::SchemaField& field : fields()) {
      if (IsTextLeaf(field)) coded.set_read_dictionary(field.column_index, true);
    }
    TARN_TRY(coded_, NewReader(coded));
    return Ok();
  }

  const parquet::FileMetaData& metadata() const { return *metadata_; }
  const std::vector<parquet::arrow::SchemaField>& fields() const {
    return plain_->manifest().schema_fields;
  }

  Result<ArrayPtr> Read(size_t group, size_t column) const {
    const auto& reader = IsCoded(group, fields().at(column)) ? coded_ : plain_;
    std::shared_ptr<arrow::ChunkedArray> chunks;
    TARN_CHECK(Unwrap(reader->RowGroup(group)->Column(column)->Read(&chunks)));
    if (chunks->length() != metadata_->RowGroup(group)->num_rows()) {
      return Invalid("Column {} has too few values", fields()[column].field->name());
    }
    if (chunks->num_chunks() == 1) return chunks->chunk(0);
    return Unwrap(chunks->num_chunks() == 0 ? arrow::MakeEmptyArray(chunks->type())
                                            : arrow::Concatenate(chunks->chunks()));
  }

  Result<std::unique_ptr<parquet::arrow::FileReader>> NewReader(
      parquet::ArrowReaderProperties properties,
      parquet::ReaderProperties file_properties = parquet::ReaderProperties()) const {
    file_properties.set_page_checksum_verification(true);
    properties.set_pre_buffer(false);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    parquet::arrow::FileReaderBuilder builder;
    TARN_CHECK(Unwrap(builder.Open(input_, file_properties, metadata_)));
    if (!metadata_) metadata_ = builder.raw_reader()->metadata();
    return Unwrap(builder.properties(properties)->Build());
  }

 private:
  static bool IsTextLeaf(const parquet::arrow::SchemaField& field) {
    return field.is_leaf() && arrow::is_base_binary_like(field.field->type()->id());
  }

  // True if every page of the column indexes its dictionary.
  bool IsCoded(size_t group, const parquet::arrow::SchemaField& field) const {
    if (!IsTextLeaf(field)) return false;
    const auto chunk = metadata_->RowGroup(group)->ColumnChunk(field.column_index);
    return chunk->has_dictionary_page() && !chunk->encoding_stats().empty() &&
           std::ranges::all_of(chunk->encoding_stats(),
                               [](const parquet::PageEncodingStats& pages) {
                                 return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
                                        pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
                                        pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
                               });
  }

  std::shared_ptr<InputFile> input_;
  mutable std::shared_ptr<parquet::FileMetaData> metadata_;  // set by Open
  std::unique_ptr<parquet::arrow::FileReader> plain_;
  std::unique_ptr<parquet::arrow::FileReader> coded_;
};

Status Drain(arrow::RecordBatchReader& reader, const BatchSink& sink) {
  while (true) {
    TARN_TRY(const auto rows, Guarded([&] { return Unwrap(reader.Next()); }));
    if (rows == nullptr) return Ok();
    TARN_TRY(Batch batch, FromArrow(*rows));
    TARN_CHECK(sink(std::move(batch)));
  }
}

// How many rows of a file that has `bytes` in `rows` make a batch of a few megabytes.
int64_t BatchRows(int64_t rows, int64_t bytes, int64_t columns) {
  const int64_t row_bytes = bytes / std::max<int64_t>(rows, 1) + 16 * columns;
  return std::clamp<int64_t>((4 << 20) / std::max<int64_t>(row_bytes, 1), 1, 65536);
}

struct StoredParquetFile final : StoredParquet {
  Status Open(ReadableFilePtr file) { return columns.Open(std::move(file)); }

  Result<DecodedColumn> Read(size_t group, size_t column, const Type& type) const override {
    TARN_TRY(const ArrayPtr array, Guarded([&] { return columns.Read(group, column); }));
    return FromStoredArrow(array, type);
  }

  ParquetColumns columns;
};

class ParquetFile final : public ColumnarFile {
 public:
  Status Open(ReadableFilePtr file) { return columns_.Open(std::move(file)); }

  Result<Schema> Describe(const SchemaOptions& options) const override {
    JsonObject geo;
    if (const auto& pairs = columns_.metadata().key_value_metadata()) {
      if (auto parsed = ParseJsonObject(pairs->Get("geo").ValueOr("")); parsed.ok()) geo = *parsed;
    }
    Schema schema;
    int leaf = 0;
    for (const parquet::arrow::SchemaField& column : columns_.fields()) {
      TARN_TRY(Field field, FromArrowField(*column.field, options));
      RetypeLeaves(field, options, leaf);
      if (field.type.Is(TypeKind::kBytes) && ObjectAt(geo, "columns").contains(field.name)) {
        field.type = TypeKind::kGeography;
      }
      schema.push_back(std::move(field));
    }
    return schema;
  }

  size_t groups() const override { return columns_.metadata().num_row_groups(); }
  size_t rows(size_t group) const override {
    return std::max<int64_t>(columns_.metadata().RowGroup(group)->num_rows(), 0);
  }

  Result<DecodedColumn> Read(size_t group, size_t column) const override {
    TARN_TRY(const ArrayPtr array, Guarded([&] { return columns_.Read(group, column); }));
    return FromArrow(array);
  }

  std::optional<int64_t> NullCount(size_t group, size_t column) const override {
    const parquet::arrow::SchemaField& field = columns_.fields()[column];
    if (!field.is_leaf()) return std::nullopt;
    const auto claimed = Guarded([&]() -> Result<int64_t> {
      const auto statistics =
          columns_.metadata().RowGroup(group)->ColumnChunk(field.column_index)->statistics();
      return statistics && statistics->HasNullCount() ? statistics->null_count() : -1;
    });
    return claimed.ok() && *claimed >= 0 ? std::optional(*claimed) : std::nullopt;
  }

  Status Scan(const BatchSink& sink) const override {
    const parquet::FileMetaData& metadata = columns_.metadata();
    int64_t bytes = 0;
    for (size_t i = 0; i < groups(); ++i) {
      bytes += std::clamp<int64_t>(metadata.RowGroup(i)->total_byte_size(), 0, int64_t{1} << 40);
    }
    parquet::ReaderProperties streamed;
    streamed.enable_buffered_stream();
    streamed.set_buffer_size(256 << 10);
    parquet::ArrowReaderProperties properties(/*use_threads=*/true);
    properties.set_batch_size(BatchRows(metadata.num_rows(), bytes, metadata.num_columns()));
    TARN_TRY(const auto file, columns_.NewReader(properties, streamed));
    TARN_TRY(const auto reader, Guarded([&] { return Unwrap(file->GetRecordBatchReader()); }));
    return Drain(*reader, sink);
  }

 private:
  // Applies the logical types that Arrow reads as plain bytes. `leaf` counts Parquet's columns.
  void RetypeLeaves(Field& field, const SchemaOptions& options, int& leaf) const {
    for (Field& part : field.fields) RetypeLeaves(part, options, leaf);
    if (!field.fields.empty()) return RebuildType(field);
    if (leaf >= columns_.metadata().num_columns()) return;
    const auto& logical = columns_.metadata().schema()->Column(leaf++)->logical_type();
    const bool is_string = logical->is_enum() && options.enums_as_strings;
    if (!is_string && !logical->is_geography()) return;
    const Type type = is_string ? TypeKind::kString : TypeKind::kGeography;
    field.type = field.type.Is(TypeKind::kArray) ? Type::Array(type) : type;
  }

  ParquetColumns columns_;
};

class OrcFile final : public ColumnarFile {
 public:
  Status Open(ReadableFilePtr file) {
    TARN_TRY(reader_,
             Unwrap(arrow::adapters::orc::ORCFileReader::Open(
                 std::make_shared<InputFile>(std::move(file)), arrow::default_memory_pool())));
    TARN_TRY(schema_, Unwrap(reader_->ReadSchema()));
    return Ok();
  }

  Result<Schema> Describe(const SchemaOptions& options) const override {
    const SchemaOptions plain{
        .decimals = options.decimals, .lists_as_arrays = true, .maps_as_arrays = true};
    Schema schema;
    for (const auto& field : schema_->fields()) {
      TARN_TRY(schema.emplace_back(), FromArrowField(*field, plain));
    }
    return schema;
  }

  size_t groups() const override { return reader_->NumberOfStripes(); }
  size_t rows(size_t group) const override { return reader_->GetStripeInformation(group).num_rows; }

  Result<DecodedColumn> Read(size_t group, size_t column) const override {
    const std::lock_guard lock(mutex_);
    const std::vector<std::string> names = {schema_->field(column)->name()};
    TARN_TRY(const auto stripe, Guarded([&] { return Unwrap(reader_->ReadStripe(group, names)); }));
    if (stripe->num_columns() != 1 || std::cmp_not_equal(stripe->num_rows(), rows(group))) {
      return Invalid("Column {} has too few values", names[0]);
    }
    return FromArrow(stripe->column(0));
  }

  std::optional<int64_t> NullCount(size_t /*group*/, size_t /*column*/) const override {
    return std::nullopt;
  }

  Status Scan(const BatchSink& sink) const override {
    const std::lock_guard lock(mutex_);
    if (reader_->NumberOfRows() == 0) return Ok();
    constexpr int64_t kUsualCompression = 4;
    const int64_t batch_rows =
        BatchRows(reader_->NumberOfRows(), reader_->GetFileLength() * kUsualCompression,
                  schema_->num_fields());
    TARN_TRY(const auto reader,
             Guarded([&] { return Unwrap(reader_->GetRecordBatchReader(batch_rows, {})); }));
    return Drain(*reader, sink);
  }

 private:
  mutable std::mutex mutex_;
  std::unique_ptr<arrow::adapters::orc::ORCFileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
};

template <typename File>
Result<std::shared_ptr<File>> OpenAs(ReadableFilePtr bytes) {
  auto file = std::make_shared<File>();
  TARN_CHECK(Guarded([&] { return file->Open(std::move(bytes)); }));
  return file;
}

arrow::Compression::type ArrowCodec(Codec codec) {
  if (codec == Codec::kGzip) return arrow::Compression::GZIP;
  if (codec == Codec::kSnappy) return arrow::Compression::SNAPPY;
  return codec == Codec::kZstd ? arrow::Compression::ZSTD : arrow::Compression::UNCOMPRESSED;
}

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.begin());
}
uint8_t* Unsigned(char* bytes) { return reinterpret_cast<uint8_t*>(bytes); }

// A Snappy block starts with its expanded size.
Result<std::string> ExpandSnappy(arrow::util::Codec& snappy, std::string_view bytes, size_t most) {
  const uint64_t size = ByteReader(bytes).Unsigned();
  if (size > most) return Invalid("A block expands to more than {} bytes.", most);
  std::string out(size, '\0');
  TARN_CHECK(Unwrap(snappy.Decompress(std::ssize(bytes), Unsigned(bytes), std::ssize(out),
                                      Unsigned(out.data()))));
  return out;
}

Result<std::string> ExpandStream(arrow::util::Codec& codec, std::string_view bytes, size_t most) {
  constexpr int64_t kStep = 256 << 10;
  TARN_TRY(const auto stream, Unwrap(codec.MakeDecompressor()));
  std::string out;
  while (!stream->IsFinished() && out.size() <= most) {
    const size_t start = out.size();
    out.resize(start + kStep);
    TARN_TRY(const auto step, Unwrap(stream->Decompress(std::ssize(bytes), Unsigned(bytes), kStep,
                                                        Unsigned(out.data() + start))));
    if (step.bytes_read == 0 && step.bytes_written == 0)
      return Invalid("The compressed data ends early.");
    bytes.remove_prefix(step.bytes_read);
    out.resize(start + step.bytes_written);
  }
  return out;
}

class Module final : public ArrowModule {
 public:
  Result<std::shared_ptr<ColumnarFile>> OpenParquet(ReadableFilePtr file) const override {
    TARN_TRY(auto opened, OpenAs<ParquetFile>(std::move(file)));
    return opened;
  }
  Result<std::shared_ptr<ColumnarFile>> OpenOrc(ReadableFilePtr file) const override {
    TARN_TRY(auto opened, OpenAs<OrcFile>(std::move(file)));
    return opened;
  }
  Result<std::shared_ptr<StoredParquet>> OpenStoredParquet(ReadableFilePtr file) const override {
    TARN_TRY(auto opened, OpenAs<StoredParquetFile>(std::move(file)));
    return opened;
  }

  Result<std::unique_ptr<BatchWriter>> WriteParquet(const Schema& schema, Codec codec,
                                                    ByteSink sink) const override {
    parquet::WriterProperties::Builder properties;
    properties.compression(ArrowCodec(codec));
    return ParquetWriter::Open(ToArrowSchema(schema, ArrowForm::kExport), properties,
                               std::move(sink), GeoMetadata(schema));
  }

  // Tarn keeps statistics of its own, and only text gains from a dictionary.
  Result<std::unique_ptr<BatchWriter>> WriteStoredParquet(const Schema& schema,
                                                          ByteSink sink) const override {
    const std::shared_ptr<arrow::Schema> stored = ToArrowSchema(schema, ArrowForm::kStored);
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::LZ4)
        ->disable_dictionary()
        ->dictionary_pagesize_limit(256 << 10)
        ->write_batch_size(4096)
        ->disable_statistics()
        ->disable_write_page_index()
        ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
    for (const auto& field : stored->fields()) {
      const arrow::Type::type id = field->type()->id();
      if (arrow::is_base_binary_like(id)) properties.enable_dictionary(field->name());
      if (id == arrow::Type::INT64 || arrow::is_temporal(id)) {
        properties.encoding(field->name(), parquet::Encoding::DELTA_BINARY_PACKED);
      }
    }
    return ParquetWriter::Open(stored, properties, std::move(sink));
  }

  const IpcCodec& ipc() const override { return ArrowIpc(); }

  Result<std::string> Compress(Codec codec, std::string_view bytes) const override {
    TARN_TRY(const auto made, Unwrap(arrow::util::Codec::Create(ArrowCodec(codec))));
    std::string out(made->MaxCompressedLen(std::ssize(bytes), Unsigned(bytes)), '\0');
    TARN_TRY(const int64_t size, Unwrap(made->Compress(std::ssize(bytes), Unsigned(bytes),
                                                       std::ssize(out), Unsigned(out.data()))));
    out.resize(size);
    return out;
  }

  Result<std::string> Expand(Codec codec, std::string_view bytes, size_t most) const override {
    TARN_TRY(const auto made, Unwrap(arrow::util::Codec::Create(ArrowCodec(codec))));
    return (codec == Codec::kSnappy ? ExpandSnappy : ExpandStream)(*made, bytes, most);
  }
};

// Takes the ids of `field` and of its parts from the front of `ids`.
std::shared_ptr<arrow::Field> WithIds(const arrow::Field& field, std::span<const int32_t>& ids) {
  const auto id = arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(ids.front())});
  ids = ids.subspan(1);
  std::shared_ptr<arrow::DataType> type = field.type();
  arrow::FieldVector parts;
  for (const auto& part : type->fields()) parts.push_back(WithIds(*part, ids)->WithNullable(true));
  if (type->id() == arrow::Type::LIST) type = arrow::list(parts.front());
  if (type->id() == arrow::Type::STRUCT) type = arrow::struct_(parts);
  return arrow::field(field.name(), type, field.nullable(), id);
}

Result<std::unique_ptr<BatchWriter>> OpenIcebergWriter(const Schema& schema,
                                                       std::span<const int32_t> ids,
                                                       ByteSink sink) {
  const std::shared_ptr<arrow::Schema> plain = ToArrowSchema(schema, ArrowForm::kWire);
  arrow::FieldVector fields;
  for (const auto& field : plain->fields()) fields.push_back(WithIds(*field, ids));
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::SNAPPY)->enable_store_decimal_as_integer();
  return ParquetWriter::Open(arrow::schema(fields), properties, std::move(sink));
}

}  // namespace
}  // namespace tarn::formats

extern "C" const tarn::formats::IcebergParquetEntry kTarnWriteIcebergParquet =
    &tarn::formats::OpenIcebergWriter;

extern "C" const tarn::formats::ArrowModule* TarnArrowModule() {
  static const tarn::formats::Module kModule;
  return &kModule;
}
