#include "services/iceberg/table_export.h"

#include <algorithm>

#include "base/system.h"
#include "formats/bytes.h"
#include "formats/iceberg_parquet.h"
#include "formats/parallel.h"
#include "storage/data_directory.h"

namespace tarn::services::iceberg {
namespace {

using formats::ByteSink;

Status WriteLiveRows(const storage::LiveSegment& live, const Schema& schema,
                     std::span<const int32_t> ids, const ByteSink& sink) {
  std::vector<uint32_t> kept;
  if (!live.deleted.empty()) live.deleted.Complement(0, live.segment->rows(), kept);
  Batch batch{.rows = static_cast<size_t>(live.live_rows())};
  for (const Field& field : schema) {
    TARN_TRY(const DecodedColumn column, live.segment->Read(field));
    batch.columns.push_back(live.deleted.empty() ? column.Flat() : column.Flat().Take(kept));
  }
  TARN_TRY(const auto writer, formats::WriteIcebergParquet(schema, ids, sink));
  TARN_CHECK(writer->Append(batch));
  return writer->Finish();
}

// Positive, and exact in a reader that holds JSON's numbers as doubles.
int64_t NewSnapshotId() {
  const std::string random = RandomBytes(sizeof(uint64_t));
  return static_cast<int64_t>(formats::ByteReader(random).Fixed<uint64_t>() >> 12) + 1;
}

}  // namespace

class TableExport::File {
 public:
  static Result<FilePtr> Write(storage::DataDirectory& directory, std::string_view suffix,
                               const std::function<Status(const ByteSink&)>& write) {
    TARN_TRY(const std::string folder, directory.Folder("tmp"));
    auto file = std::make_shared<File>(directory.files(), folder, suffix);
    TARN_TRY(const auto out, directory.files().Create(file->path_));
    TARN_CHECK(write([&](std::string_view bytes) {
      file->bytes_ += std::ssize(bytes);
      return out->Append(bytes);
    }));
    return file;
  }

  File(FileSystem& files, std::string_view folder, std::string_view suffix)
      : files_(files),
        object_(Format("{}.{}", RandomHex(32), suffix)),
        path_(Format("{}/iceberg-{}", folder, object_)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    const Status removed = files_.Remove(path_);
    if (!removed.ok() && !removed.Is(Reason::kNotFound)) {
      Log(Severity::kWarning, removed.error().message);
    }
  }

  const std::string& object() const { return object_; }
  ListedFile Listed() const { return {Format("gs://{}/{}", kBucket, object_), bytes_}; }
  Result<ReadableFilePtr> Open() const { return files_.Open(path_); }

 private:
  FileSystem& files_;
  const std::string object_;
  const std::string path_;
  int64_t bytes_ = 0;
};

Result<std::shared_ptr<const TableExport>> TableExport::Make(
    jobs::Services& services, const catalog::Table& table,
    std::shared_ptr<const TableExport> previous) {
  if (previous && previous->IsOf(table)) return previous;
  auto made = std::make_shared<TableExport>();
  made->version_time_ = table.version->time;
  TARN_TRY(made->schema_, ConvertSchema(table));
  const bool same_columns = previous && previous->schema_.json == made->schema_.json;
  TARN_CHECK(made->WriteData(services, table, same_columns ? previous.get() : nullptr));
  TARN_CHECK(made->WriteMetadata(services, table));
  return made;
}

Result<ReadableFilePtr> TableExport::Open(std::string_view object) const {
  const auto found = files_.find(object);
  if (found != files_.end()) return found->second->Open();
  return MakeError(Reason::kNotFound, "No such object: {}/{}", kBucket, object);
}

std::vector<TableExport::FilePtr> TableExport::FilesOf(const storage::Version& version) const {
  std::multimap<uint64_t, Part> unused = parts_;
  std::vector<FilePtr> files;
  for (const storage::LiveSegment& live : version.segments) {
    const auto [first, last] = unused.equal_range(live.segment->id());
    const auto found = std::find_if(
        first, last, [&](const auto& part) { return part.second.deleted == live.deleted; });
    files.push_back(found == last ? nullptr : unused.extract(found).mapped().file);
  }
  return files;
}

// The time is not enough, since partitions expire without a commit.
bool TableExport::IsOf(const catalog::Table& table) const {
  return version_time_ == table.version->time && table.version->segments.size() == parts_.size() &&
         std::ranges::count(FilesOf(*table.version), FilePtr()) == 0;
}

Status TableExport::WriteData(jobs::Services& services, const catalog::Table& table,
                              const TableExport* reusable) {
  const auto& segments = table.version->segments;
  std::vector<FilePtr> files(segments.size());
  if (reusable != nullptr) files = reusable->FilesOf(*table.version);
  TARN_CHECK(formats::ForEachInParallel(segments.size(), [&](size_t i) -> Status {
    if (files[i]) return Ok();
    const auto write = [&](const ByteSink& sink) {
      return WriteLiveRows(segments[i], table.schema(), schema_.ids, sink);
    };
    TARN_TRY(files[i], File::Write(services.directory, "parquet", write));
    return Ok();
  }));
  for (size_t i = 0; i < segments.size(); ++i) {
    const storage::LiveSegment& live = segments[i];
    parts_.emplace(live.segment->id(), Part{live.deleted, live.live_rows(), files[i]});
    files_[files[i]->object()] = files[i];
  }
  return Ok();
}

Status TableExport::WriteMetadata(jobs::Services& services, const catalog::Table& table) {
  const int64_t snapshot = NewSnapshotId();
  std::vector<ListedFile> data;
  for (const auto& [id, part] : parts_) data.emplace_back(part.file->Listed()).rows = part.rows;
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
  const auto write = [&](const ByteSink& sink) { return sink(bytes); };
  TARN_TRY(const FilePtr file, File::Write(services.directory, suffix, write));
  files_[file->object()] = file;
  return file->Listed();
}

}  // namespace tarn::services::iceberg
