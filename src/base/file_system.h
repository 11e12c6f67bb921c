// The file layer. All of Tarn's own data files go through it, so tests can swap in one that fails.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn {

// Immutable bytes that can be read anywhere. Thread-safe, and readable even after an unlink.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual int64_t size() const = 0;
  // Fills all of `into`; reading past the end is an error.
  virtual Status ReadAt(int64_t offset, std::span<char> into) const = 0;
};

using ReadableFilePtr = std::shared_ptr<const ReadableFile>;

ReadableFilePtr MakeMemoryFile(std::string bytes);
Result<std::string> ReadRange(const ReadableFile& file, int64_t offset, int64_t length);

// Unbuffered. What is appended survives the process at once, and power loss after Sync.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual Status Append(std::string_view bytes) = 0;
  virtual Status Sync() = 0;
};

// Thread-safe. A missing file is `notFound`; a full disk is `resourcesExceeded`.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Replaces any file at `path`. Files and folders are private to the server's user.
  virtual Result<std::unique_ptr<WritableFile>> Create(const std::string& path) = 0;
  // A file that exists, as it is: to append to it, or to sync what a library wrote there.
  virtual Result<std::unique_ptr<WritableFile>> Reopen(const std::string& path) = 0;
  virtual Result<ReadableFilePtr> Open(const std::string& path) = 0;
  virtual Status Rename(const std::string& from, const std::string& to) = 0;
  virtual Status Remove(const std::string& path) = 0;
  virtual Status CreateFolders(const std::string& path) = 0;
  virtual Result<std::vector<std::string>> List(const std::string& folder) = 0;
  // Makes the folder's entries durable.
  virtual Status SyncFolder(const std::string& folder) = 0;
};

Result<std::string> ReadWholeFile(FileSystem& files, const std::string& path);
// Durably replaces the file at `path`: a crash leaves the old bytes or the new.
Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes);

// With `sync` false, the Sync calls do nothing: for `--ephemeral`.
std::unique_ptr<FileSystem> MakeLocalFileSystem(bool sync);

}  // namespace tarn
