// One version of a table, written out as an Iceberg table in the data directory's "tmp" folder.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "catalog/table.h"
#include "jobs/services.h"
#include "services/iceberg/metadata.h"

namespace tarn::services::iceberg {

// The bucket in the files' gs:// URLs. No real bucket can have this name.
inline constexpr std::string_view kBucket = "_iceberg";

// Immutable. A file is removed when the last export that holds it goes.
class TableExport {
 public:
  // Returns `previous`, which may be nullptr, if it is still right. Otherwise the two share the
  // files of unchanged segments. It checks no access.
  static Result<std::shared_ptr<const TableExport>> Make(
      jobs::Services& services, const catalog::Table& table,
      std::shared_ptr<const TableExport> previous);

  const JsonObject& metadata() const { return metadata_; }
  const std::string& metadata_url() const { return metadata_url_; }
  // `object` is a file's name in the bucket. `notFound` unless it is of this export.
  Result<ReadableFilePtr> Open(std::string_view object) const;

 private:
  class File;
  using FilePtr = std::shared_ptr<const File>;
  struct Part {
    storage::RowSet deleted;
    int64_t rows = 0;
    FilePtr file;
  };

  // For each segment, a different file with just its live rows, or nullptr.
  std::vector<FilePtr> FilesOf(const storage::Version& version) const;
  bool IsOf(const catalog::Table& table) const;
  Status WriteData(jobs::Services& services, const catalog::Table& table,
                   const TableExport* reusable);
  Status WriteMetadata(jobs::Services& services, const catalog::Table& table);
  Result<ListedFile> AddFile(jobs::Services& services, std::string_view suffix,
                             std::string_view bytes);

  Micros version_time_ = 0;
  TableSchema schema_;
  std::multimap<uint64_t, Part> parts_;  // by segment id, which an appended copy repeats
  std::map<std::string, FilePtr, std::less<>> files_;  // by object name
  JsonObject metadata_;
  std::string metadata_url_;
};

}  // namespace tarn::services::iceberg
