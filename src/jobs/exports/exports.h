// Rows of a table's version as plain Parquet, for Iceberg's readers and for a cluster's workers.
#pragma once

#include <mutex>
#include <unordered_map>

#include "base/cancellation.h"
#include "jobs/exports/export_file.h"
#include "plan/scan_table.h"

namespace tarn::jobs {

// What the files hold, and where they go.
struct ExportForm {
  std::string folder;
  // Each column's type has the layout of the one that it is written from.
  Schema schema;
  std::vector<int32_t> ids;  // as formats::WriteIcebergParquet takes them
};

using Pieces = std::span<const plan::Piece>;

// Checks no access. Thread-safe.
class Exports {
 public:
  explicit Exports(FileSystem& files) : files_(files) {}

  // A different file for each of `groups`, with the live rows of its pieces and these `fields` of
  // `table`. A file that somebody still holds is not written again.
  Result<std::vector<ExportFilePtr>> Of(std::span<const Pieces> groups, const Schema& table,
                                        std::span<const size_t> fields, const ExportForm& form,
                                        const Cancellation& cancellation);
  // A file of the rows that `produce` gives. If they have no columns, the form's are NULL.
  Result<ExportFilePtr> Write(const ExportForm& form,
                              const std::function<Status(const BatchSink&)>& produce);

 private:
  FileSystem& files_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const ExportFile>> known_;  // by all that they hold
};

}  // namespace tarn::jobs
