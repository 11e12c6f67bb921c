#include "storage/data_files.h"

#include <crc32c/crc32c.h>

#include <algorithm>

#include "base/system.h"
#include "formats/bytes.h"
#include "storage/keys.h"

namespace tarn::storage {
namespace {

constexpr std::string_view kFolder = "segments";
constexpr std::string_view kSuffix = ".parquet";
constexpr int64_t kBlockBytes = 16 << 10;
constexpr size_t kMostOpenFiles = 128;

Error Damaged(std::string_view path, std::string_view how) {
  return MakeError(Reason::kDataLoss, "{} is damaged: {}", path, how);
}

// Gives only bytes whose blocks match their checksums.
class CheckedFile final : public ReadableFile {
 public:
  CheckedFile(std::string path, ReadableFilePtr file, std::vector<uint32_t> checksums)
      : path_(std::move(path)), file_(std::move(file)), checksums_(std::move(checksums)) {}

  int64_t size() const override { return file_->size(); }

  Status ReadAt(int64_t offset, std::span<char> into) const override {
    TARN_CHECK(file_->ReadAt(offset, into));
    const int64_t end = offset + std::ssize(into);
    for (int64_t start = offset - offset % kBlockBytes; start < end; start += kBlockBytes) {
      const int64_t stop = std::min(start + kBlockBytes, size());
      const int64_t first = std::max(start, offset);
      const int64_t last = std::min(stop, end);
      uint32_t checksum = 0;
      TARN_CHECK(ExtendFromFile(checksum, start, first));
      checksum = Extend(checksum, {into.data() + (first - offset), into.data() + (last - offset)});
      TARN_CHECK(ExtendFromFile(checksum, last, stop));
      if (checksum != checksums_[start / kBlockBytes]) {
        return Damaged(path_, Format("the block at byte {} does not match its checksum", start));
      }
    }
    return Ok();
  }

  static uint32_t Extend(uint32_t checksum, std::string_view bytes) {
    return crc32c::Extend(checksum, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

 private:
  Status ExtendFromFile(uint32_t& checksum, int64_t start, int64_t stop) const {
    if (start == stop) return Ok();
    TARN_TRY(const std::string bytes, ReadRange(*file_, start, stop - start));
    checksum = Extend(checksum, bytes);
    return Ok();
  }

  std::string path_;
  ReadableFilePtr file_;
  std::vector<uint32_t> checksums_;
};

}  // namespace

DataFile::DataFile(std::shared_ptr<DataFiles> files, std::string name, bool recorded)
    : files_(std::move(files)), name_(std::move(name)), recorded_(recorded) {}

DataFile::~DataFile() {
  // If this fails, the next sweep tries again.
  if (!recorded_) static_cast<void>(files_->files_.Remove(Path()));
  files_->Release(name_);
}

std::string DataFile::Path() const { return files_->folder_ + "/" + name_; }

Status DataFile::Append(std::string_view bytes) {
  TARN_CHECK(out_->Append(bytes));
  while (!bytes.empty()) {
    if (size_ % kBlockBytes == 0) checksums_.push_back(0);
    const std::string_view part = bytes.substr(0, kBlockBytes - size_ % kBlockBytes);
    checksums_.back() = CheckedFile::Extend(checksums_.back(), part);
    size_ += std::ssize(part);
    bytes.remove_prefix(part.size());
  }
  return Ok();
}

Status DataFile::Seal() {
  TARN_CHECK(std::exchange(out_, nullptr)->Sync());
  return files_->files_.SyncFolder(files_->folder_);
}

void DataFile::Record(WriteBatch& batch) {
  if (recorded_) return;
  std::string key = keys::Named(keys::kFile, name_);
  if (staged_at_ < batch.changes.size() && batch.changes[staged_at_].key == key) return;
  staged_at_ = batch.changes.size();
  std::string record;
  formats::PutInteger(record, size_);
  for (const uint32_t checksum : checksums_) formats::PutFixed(record, checksum);
  batch.Put(std::move(key), std::move(record));
  batch.OnCommit([file = files_->Hold(name_)] { file->recorded_ = true; });
}

Result<ReadableFilePtr> DataFile::OpenChecked() {
  int64_t size = size_;
  std::vector<uint32_t> checksums = checksums_;
  if (checksums.empty()) {
    TARN_TRY(const auto record, files_->meta_.Get(keys::Named(keys::kFile, name_)));
    if (!record) return Damaged(Path(), "its checksums are missing");
    formats::ByteReader in(*record);
    size = in.Integer();
    while (!in.rest().empty()) checksums.push_back(in.Fixed<uint32_t>());
  }
  const Result<ReadableFilePtr> file = files_->files_.Open(Path());
  if (file.Is(Reason::kNotFound)) return MakeError(Reason::kDataLoss, "{} is missing", Path());
  TARN_CHECK(file.status());
  if ((*file)->size() != size) {
    return Damaged(Path(), Format("it has {} bytes instead of {}", (*file)->size(), size));
  }
  return std::make_shared<const CheckedFile>(Path(), *file, std::move(checksums));
}

Result<std::shared_ptr<formats::StoredParquet>> DataFile::Reader() {
  const std::lock_guard lock(reader_mutex_);
  if (auto reader = reader_.lock()) return reader;
  TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
  TARN_TRY(ReadableFilePtr file, OpenChecked());
  TARN_TRY(auto reader, arrow->OpenStoredParquet(std::move(file)));
  reader_ = reader;
  files_->KeepOpen({name_, reader});
  return reader;
}

Result<DecodedColumn> DataFile::Read(size_t group, size_t column, const Type& type) {
  const auto reader = Reader();
  Result<DecodedColumn> read = reader.ok() ? (*reader)->Read(group, column, type) : reader.status();
  if (!read.Is(Reason::kInvalid)) return read;
  // Parquet may have put an error of the file layer into its own words.
  TARN_CHECK(Verify());
  return Damaged(Path(), read.error().message);
}

Status DataFile::Verify() {
  constexpr int64_t kStep = 64 * kBlockBytes;
  TARN_TRY(const ReadableFilePtr file, OpenChecked());
  for (int64_t offset = 0; offset < file->size(); offset += kStep) {
    TARN_CHECK(ReadRange(*file, offset, std::min(kStep, file->size() - offset)));
  }
  return Ok();
}

DataFiles::DataFiles(DataDirectory& directory, MetaStore& meta)
    : directory_(directory),
      files_(directory.files()),
      meta_(meta),
      folder_(Format("{}/{}", directory.path(), kFolder)) {}

Result<std::shared_ptr<DataFile>> DataFiles::Create() {
  TARN_CHECK(directory_.Folder(kFolder));
  auto file = std::make_shared<DataFile>(shared_from_this(), RandomHex(32).append(kSuffix), false);
  {
    const std::lock_guard lock(mutex_);
    held_[file->name()] = file;
  }
  TARN_TRY(file->out_, files_.Create(file->Path()));
  return file;
}

std::shared_ptr<DataFile> DataFiles::Hold(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<DataFile>& held = held_[name];
  std::shared_ptr<DataFile> file = held.lock();
  if (!file) held = file = std::make_shared<DataFile>(shared_from_this(), name, true);
  return file;
}

void DataFiles::KeepOpen(OpenReader reader) {
  const std::lock_guard lock(mutex_);
  open_.push_front(std::move(reader));
  if (open_.size() > kMostOpenFiles) open_.pop_back();
}

void DataFiles::Release(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const auto held = held_.find(name); held != held_.end() && held->second.expired()) {
    held_.erase(held);
  }
  open_.remove_if([&](const OpenReader& reader) { return reader.first == name; });
}

Status DataFiles::Sweep() {
  const Result<std::vector<std::string>> names = files_.List(folder_);
  if (!names.ok()) return names.Is(Reason::kNotFound) ? Ok() : names.status();
  std::vector<std::string> unused;
  for (const std::string& name : *names) {
    // In this order: a file gains a stored segment only while it is held.
    if (const std::lock_guard lock(mutex_); held_.contains(name) || !name.ends_with(kSuffix))
      continue;
    TARN_TRY(const bool used, AnyKey(meta_, keys::Named(keys::kFileUse, name)));
    if (!used) unused.push_back(name);
  }
  if (unused.empty()) return Ok();
  TARN_CHECK(meta_.Commit([&](WriteBatch& batch) {
    for (const std::string& name : unused) batch.Erase(keys::Named(keys::kFile, name));
    return Ok();
  }));
  for (const std::string& name : unused) {
    const Status removed = files_.Remove(folder_ + "/" + name);
    if (!removed.Is(Reason::kNotFound)) TARN_CHECK(removed);
  }
  return Ok();
}

Result<bool> AnyKey(const MetaStore& meta, std::string_view prefix) {
  bool found = false;
  TARN_CHECK(meta.Scan(prefix, {}, [&](std::string_view, std::string_view) {
    found = true;
    return false;
  }));
  return found;
}

}  // namespace tarn::storage
