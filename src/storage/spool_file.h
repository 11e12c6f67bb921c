// A file that takes an upload's bytes as they arrive.
#pragma once

#include <memory>
#include <string>

#include "base/file_system.h"

namespace tarn::storage {

// It is made by the first call, and removed when this goes unless it has been kept. After a
// failure every later call fails, as a part may have been written.
class SpoolFile {
 public:
  SpoolFile(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {}
  SpoolFile(const SpoolFile&) = delete;
  ~SpoolFile();

  bool exists() const { return file_ != nullptr; }
  Status Append(std::string_view bytes);
  Status Sync();
  // Makes the bytes so far durable as the file `path`, which the caller must see removed. More
  // may be appended.
  Status Keep(const std::string& path);
  Result<ReadableFilePtr> Read();

 private:
  Status Open();

  FileSystem& files_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
  bool kept_ = false;
  Status status_;
};

}  // namespace tarn::storage
