#include "storage/spool_file.h"

namespace tarn::storage {

SpoolFile::~SpoolFile() {
  if (exists() && !kept_) (void)files_.Remove(path_);
}

Status SpoolFile::Open() {
  if (!exists()) {
    TARN_TRY(file_, files_.Create(path_));
  }
  return status_;
}

Status SpoolFile::Append(std::string_view bytes) {
  TARN_CHECK(Open());
  return status_ = bytes.empty() ? Ok() : file_->Append(bytes);
}

Status SpoolFile::Sync() {
  TARN_CHECK(Open());
  return status_ = file_->Sync();
}

Status SpoolFile::Keep(const std::string& path) {
  TARN_CHECK(Sync());
  if (path == path_) return Ok();
  TARN_CHECK(files_.Rename(path_, path));
  path_ = path;
  status_ = files_.SyncFolder(path.substr(0, path.rfind('/')));
  kept_ = status_.ok();
  return status_;
}

Result<ReadableFilePtr> SpoolFile::Read() {
  TARN_CHECK(Open());
  return files_.Open(path_);
}

}  // namespace tarn::storage
