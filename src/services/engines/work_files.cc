#include "services/engines/work_files.h"

#include <filesystem>

#include "base/file_system.h"
#include "storage/data_directory.h"

namespace tarn::services {

std::string WorkFolder(const jobs::Services& services, std::string_view name) {
  std::error_code ignored;
  return std::filesystem::absolute(Format("{}/{}", services.directory.path(), name), ignored);
}

Status MakeWorkFolder(const std::string& path) {
  return MakeLocalFileSystem(false)->CreateFolders(path);
}

Status WriteWorkFile(const std::string& path, std::string_view bytes) {
  TARN_CHECK(MakeWorkFolder(path.substr(0, path.rfind('/'))));
  const std::unique_ptr<FileSystem> files = MakeLocalFileSystem(false);
  TARN_TRY(const auto file, files->Create(path));
  return file->Append(bytes);
}

void RemoveWorkFolder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace tarn::services
