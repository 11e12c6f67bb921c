#include "jobs/exports/export_file.h"

#include "base/system.h"

namespace tarn::jobs {
namespace {

constexpr std::string_view kPrefix = "tarn-export-";

}  // namespace

Result<ExportFilePtr> ExportFile::Write(FileSystem& files, std::string_view folder,
                                        std::string_view suffix, const Writer& write) {
  auto file = std::make_shared<ExportFile>(files, folder, suffix);
  TARN_TRY(const auto out, files.Create(file->path_));
  TARN_CHECK(write([&](std::string_view bytes) {
    file->bytes_ += std::ssize(bytes);
    return out->Append(bytes);
  }));
  return file;
}

Status ExportFile::RemoveAll(FileSystem& files, const std::string& folder) {
  TARN_TRY(const std::vector<std::string> names, files.List(folder));
  for (const std::string& name : names) {
    if (name.starts_with(kPrefix)) TARN_CHECK(files.Remove(Format("{}/{}", folder, name)));
  }
  return Ok();
}

ExportFile::ExportFile(FileSystem& files, std::string_view folder, std::string_view suffix)
    : files_(files),
      name_(Format("{}{}.{}", kPrefix, RandomHex(32), suffix)),
      path_(Format("{}/{}", folder, name_)) {}

ExportFile::~ExportFile() {
  const Status removed = files_.Remove(path_);
  if (!removed.ok() && !removed.Is(Reason::kNotFound)) {
    Log(Severity::kWarning, removed.error().message);
  }
}

}  // namespace tarn::jobs
