// A temporary file that another engine reads.
#pragma once

#include <memory>
#include <string>

#include "base/file_system.h"
#include "formats/file_options.h"

namespace tarn::jobs {

class ExportFile;
using ExportFilePtr = std::shared_ptr<const ExportFile>;

// Immutable, and removed when this goes.
class ExportFile {
 public:
  using Writer = std::function<Status(const formats::ByteSink& sink)>;

  // Makes a file in `folder` whose name cannot be guessed, and ends in `.suffix`.
  static Result<ExportFilePtr> Write(FileSystem& files, std::string_view folder,
                                     std::string_view suffix, const Writer& write);
  // Removes those that a server left behind when it crashed.
  static Status RemoveAll(FileSystem& files, const std::string& folder);

  ExportFile(FileSystem& files, std::string_view folder, std::string_view suffix);
  ExportFile(const ExportFile&) = delete;
  ~ExportFile();

  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }
  int64_t bytes() const { return bytes_; }
  Result<ReadableFilePtr> Open() const { return files_.Open(path_); }

 private:
  FileSystem& files_;
  const std::string name_;
  const std::string path_;
  int64_t bytes_ = 0;
};

}  // namespace tarn::jobs
