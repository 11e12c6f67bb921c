// One version of a table, written out as an Iceberg table in the data directory's "tmp" folder.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "catalog/table.h"
#include "jobs/exports/exports.h"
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
      jobs::Services& services, jobs::Exports& exports, const catalog::Table& table,
      std::shared_ptr<const TableExport> previous);

  const JsonObject& metadata() const { return metadata_; }
  const std::string& metadata_url() const { return metadata_url_; }
  // `object` is a file's name in the bucket. `notFound` unless it is of this export.
  Result<ReadableFilePtr> Open(std::string_view object) const;

 private:
  Status WriteMetadata(jobs::Services& services, const catalog::Table& table);
  Result<ListedFile> AddFile(jobs::Services& services, std::string_view suffix,
                             std::string_view bytes);

  Micros version_time_ = 0;
  TableSchema schema_;
  std::vector<jobs::ExportFilePtr> data_;                          // one for each segment
  std::map<std::string, jobs::ExportFilePtr, std::less<>> files_;  // by object name
  JsonObject metadata_;
  std::string metadata_url_;
};

}  // namespace tarn::services::iceberg
