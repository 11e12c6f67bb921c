#include "services/iceberg/table_export.h"

#include <numeric>

#include "base/system.h"
#include "formats/bytes.h"
#include "jobs/table_reader.h"
#include "storage/data_directory.h"

namespace tarn::services::iceberg {
namespace {

ListedFile Listed(const jobs::ExportFile& file) {
  return {Format("gs://{}/{}", kBucket, file.name()), file.bytes()};
}

Result<std::vector<jobs::ExportFilePtr>> ExportSegments(jobs::Exports& exports,
                                                        const catalog::Table& table,
                                                        const jobs::ExportForm& form) {
  const jobs::RowsPtr rows = jobs::RowsOf(table);
  std::vector<jobs::Pieces> groups;
  for (const plan::Piece& piece : rows->pieces()) groups.emplace_back(&piece, 1);
  std::vector<size_t> fields(table.schema().size());
  std::iota(fields.begin(), fields.end(), 0);
  return exports.Of(groups, table.schema(), fields, form, Cancellation());
}

// Positive, and exact in a reader that holds JSON's numbers as doubles.
int64_t NewSnapshotId() {
  const std::string random = RandomBytes(sizeof(uint64_t));
  return static_cast<int64_t>(formats::ByteReader(random).Fixed<uint64_t>() >> 12) + 1;
}

}  // namespace

Result<std::shared_ptr<const TableExport>> TableExport::Make(
    jobs::Services& services, jobs::Exports& exports, const catalog::Table& table,
    std::shared_ptr<const TableExport> previous) {
  auto made = std::make_shared<TableExport>();
  made->version_time_ = table.version->time;
  TARN_TRY(made->schema_, ConvertSchema(table));
  TARN_TRY(const std::string folder, services.directory.Folder("tmp"));
  TARN_TRY(made->data_,
           ExportSegments(exports, table, {folder, table.schema(), made->schema_.ids}));
  // The time is not enough, since partitions expire without a commit.
  if (previous && previous->version_time_ == made->version_time_ &&
      previous->data_ == made->data_) {
    return previous;
  }
  TARN_CHECK(made->WriteMetadata(services, table));
  return made;
}

Result<ReadableFilePtr> TableExport::Open(std::string_view object) const {
  const auto found = files_.find(object);
  if (found != files_.end()) return found->second->Open();
  return MakeError(Reason::kNotFound, "No such object: {}/{}", kBucket, object);
}

Status TableExport::WriteMetadata(jobs::Services& services, const catalog::Table& table) {
  const int64_t snapshot = NewSnapshotId();
  std::vector<ListedFile> data;
  for (size_t i = 0; i < data_.size(); ++i) {
    files_[data_[i]->name()] = data_[i];
    data.emplace_back(Listed(*data_[i])).rows = table.version->segments[i].live_rows();
  }
  TARN_TRY(ListedFile manifest, AddFile(services, "avro", EncodeManifest(schema_, snapshot, data)));
  manifest.rows = table.RowCount();
  TARN_TRY(const ListedFile list,
           AddFile(services, "avro", EncodeManifestList(snapshot, manifest, data.size())));
  metadata_ = TableMetadata(table, schema_, Format("gs://{}", kBucket), snapshot, list.url);
  TARN_TRY(const ListedFile root, AddFile(services, "metadata.json", ToText(metadata_)));
  metadata_url_ = root.url;
  return Ok();
}

Result<ListedFile> TableExport::AddFile(jobs::Services& services, std::string_view suffix,
                                        std::string_view bytes) {
  const auto write = [&](const formats::ByteSink& sink) { return sink(bytes); };
  TARN_TRY(const std::string folder, services.directory.Folder("tmp"));
  TARN_TRY(const auto file,
           jobs::ExportFile::Write(services.directory.files(), folder, suffix, write));
  files_[file->name()] = file;
  return Listed(*file);
}

}  // namespace tarn::services::iceberg
