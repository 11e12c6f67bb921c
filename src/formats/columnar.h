// Parquet, ORC and their codecs. The code is in the Arrow module, which the first call loads.
#pragma once

#include <memory>
#include <span>

#include "base/file_system.h"
#include "formats/file_options.h"
#include "values/column_source.h"

namespace tarn::formats {

// Someone else's file, in groups of rows. Its columns come in whatever types hold them exactly,
// for Convert to finish. Bad bytes and values out of range are `invalid`. Thread-safe.
class ColumnarFile {
 public:
  virtual ~ColumnarFile() = default;

  virtual Result<Schema> Describe(const SchemaOptions& options) const = 0;
  virtual size_t groups() const = 0;
  virtual size_t rows(size_t group) const = 0;
  virtual Result<DecodedColumn> Read(size_t group, size_t column) const = 0;
  // What the file claims, if it does.
  virtual std::optional<int64_t> NullCount(size_t group, size_t column) const = 0;
  // All rows and columns, a few megabytes at a time.
  virtual Status Scan(const BatchSink& sink) const = 0;
};

// A Parquet file that WriteStoredParquet made. Thread-safe.
class StoredParquet {
 public:
  virtual ~StoredParquet() = default;
  // `type` is the one that the column was written with. Text with few distinct values is coded.
  virtual Result<DecodedColumn> Read(size_t group, size_t column, const Type& type) const = 0;
};

// Bare Arrow IPC messages, as the Storage Read and Write APIs carry them.
class IpcCodec {
 public:
  struct Rows {
    Schema schema;  // in whatever types hold the values exactly
    Batch batch;
  };

  virtual Result<std::string> EncodeSchema(const Schema& schema) const = 0;
  virtual Result<std::string> EncodeRows(const Schema& schema, const Batch& batch) const = 0;
  // Bad bytes and values out of range are `invalid`.
  virtual Result<Rows> Decode(std::string_view schema, std::string_view rows) const = 0;

 protected:
  ~IpcCodec() = default;
};

class ArrowModule {
 public:
  static Result<const ArrowModule*> Load();

  virtual Result<std::shared_ptr<ColumnarFile>> OpenParquet(ReadableFilePtr file) const = 0;
  virtual Result<std::shared_ptr<ColumnarFile>> OpenOrc(ReadableFilePtr file) const = 0;
  virtual Result<std::shared_ptr<StoredParquet>> OpenStoredParquet(ReadableFilePtr file) const = 0;

  // Each batch becomes one row group. The first writes as BigQuery exports; the second keeps every
  // value exactly, with field ids.
  virtual Result<std::unique_ptr<BatchWriter>> WriteParquet(const Schema& schema, Codec codec,
                                                            ByteSink sink) const = 0;
  virtual Result<std::unique_ptr<BatchWriter>> WriteStoredParquet(const Schema& schema,
                                                                  ByteSink sink) const = 0;

  virtual const IpcCodec& ipc() const = 0;

  // kSnappy or kZstd. Expand may stop, or fail, once it has made more than `most` bytes.
  virtual Result<std::string> Compress(Codec codec, std::string_view bytes) const = 0;
  virtual Result<std::string> Expand(Codec codec, std::string_view bytes, size_t most) const = 0;

 protected:
  ~ArrowModule() = default;
};

}  // namespace tarn::formats
