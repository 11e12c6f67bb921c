// The Parquet files that hold segments, with a checksum for each block of their bytes.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "formats/columnar.h"
#include "storage/meta_store.h"

namespace tarn::storage {

class DataFiles;

// A hold on one file. A file that no commit has recorded is unlinked when this goes. Thread-safe
// once it is written.
class DataFile {
 public:
  DataFile(std::shared_ptr<DataFiles> files, std::string name, bool recorded);
  ~DataFile();

  const std::string& name() const { return name_; }

  // These write a new file; Seal makes its bytes and its name durable.
  Status Append(std::string_view bytes);
  int64_t size() const { return size_; }
  Status Seal();

  // Adds the file's record to a commit, unless an earlier one did.
  void Record(WriteBatch& batch);

  // Damage is `dataLoss`, and names the file.
  Result<DecodedColumn> Read(size_t group, size_t column, const Type& type);
  Status Verify();

 private:
  friend class DataFiles;
  std::string Path() const;
  Result<ReadableFilePtr> OpenChecked();
  Result<std::shared_ptr<formats::StoredParquet>> Reader();

  const std::shared_ptr<DataFiles> files_;
  const std::string name_;
  std::atomic<bool> recorded_;
  size_t staged_at_ = 0;  // where the last batch has its record; guarded by the commit lock
  std::unique_ptr<WritableFile> out_;
  int64_t size_ = 0;
  std::vector<uint32_t> checksums_;  // of a file that this process wrote

  std::mutex reader_mutex_;
  std::weak_ptr<formats::StoredParquet> reader_;
};

// The folder of such files. Thread-safe.
class DataFiles : public std::enable_shared_from_this<DataFiles> {
 public:
  DataFiles(DataDirectory& directory, MetaStore& meta);

  Result<std::shared_ptr<DataFile>> Create();
  // A file that a stored segment names.
  std::shared_ptr<DataFile> Hold(const std::string& name);
  // Unlinks the files that no stored segment lies in and that nobody holds.
  Status Sweep();

 private:
  friend class DataFile;
  using OpenReader = std::pair<std::string, std::shared_ptr<formats::StoredParquet>>;

  void KeepOpen(OpenReader reader);
  void Release(const std::string& name);

  DataDirectory& directory_;
  FileSystem& files_;
  MetaStore& meta_;
  const std::string folder_;

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<DataFile>> held_;
  std::list<OpenReader> open_;  // newest first; bounded, as each has a descriptor
};

// True if any key starts with `prefix`.
Result<bool> AnyKey(const MetaStore& meta, std::string_view prefix);

}  // namespace tarn::storage
