// The data directory: its lock, its format number and its folders.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "base/file_system.h"

namespace tarn::storage {

// Held by one process at a time, until this goes.
class DataDirectory {
 public:
  // Makes the directory if need be. Fails clearly if another process holds it, if its format is
  // newer, or if it holds other files and no format number. An older one gets today's number.
  static Result<std::unique_ptr<DataDirectory>> Open(FileSystem& files, std::string path);
  ~DataDirectory();

  FileSystem& files() const { return files_; }
  const std::string& path() const { return path_; }
  // True if Open made it.
  bool is_new() const { return is_new_; }
  // The path of a folder in it, made if need be. The one called "tmp" is emptied by Open.
  Result<std::string> Folder(std::string_view name) const;

 private:
  DataDirectory(FileSystem& files, std::string path, int lock, bool is_new);

  FileSystem& files_;
  std::string path_;
  int lock_;
  bool is_new_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> folders_;  // known to exist durably
};

}  // namespace tarn::storage
