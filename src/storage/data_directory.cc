#include "storage/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace tarn::storage {
namespace {

constexpr int kFormatNumber = 2;
constexpr std::string_view kFormatFile = "FORMAT";
constexpr std::string_view kFormatPrefix = "tarn ";

// Held until the descriptor closes, which a crash does too.
Result<int> Lock(const std::string& path) {
  const int lock = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return Invalid("The data directory {} is not a folder that can be read", path);
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) return lock;
  close(lock);
  return MakeError(Reason::kResourceInUse,
                   "The data directory {} is in use by another Tarn process", path);
}

Status WriteFormat(FileSystem& files, const std::string& path) {
  return ReplaceFile(files, Format("{}/{}", path, kFormatFile),
                     Format("{}{}\n", kFormatPrefix, kFormatNumber));
}

// Older records are read as they are. The number goes up before any newer one is written.
Status AdoptFormat(FileSystem& files, const std::string& path, std::string_view text) {
  const std::optional<int64_t> number =
      text.starts_with(kFormatPrefix) ? ParseInteger(TrimSpace(text.substr(kFormatPrefix.size())))
                                      : std::nullopt;
  if (!number) return MakeError(Reason::kDataLoss, "{}/{} is damaged", path, kFormatFile);
  if (*number <= kFormatNumber) return *number == kFormatNumber ? Ok() : WriteFormat(files, path);
  return Invalid(
      "The data directory {} has format {}, and this Tarn reads up to format {}: use a "
      "newer Tarn",
      path, *number, kFormatNumber);
}

Status Initialise(FileSystem& files, const std::string& path) {
  TARN_TRY(const std::vector<std::string> names, files.List(path));
  for (const std::string& name : names) {
    if (name.starts_with(kFormatFile) || name.starts_with('.') || name == "lost+found") continue;
    return Invalid(
        "{} holds other files ({}) and is not a Tarn data directory: choose an empty or "
        "a new folder",
        path, name);
  }
  TARN_CHECK(files.SyncFolder(path + "/.."));
  return WriteFormat(files, path);
}

Status Empty(FileSystem& files, const std::string& folder) {
  const Result<std::vector<std::string>> names = files.List(folder);
  if (!names.ok()) return names.Is(Reason::kNotFound) ? Ok() : names.status();
  for (const std::string& name : *names) {
    const std::string path = folder + "/" + name;
    if (files.Remove(path).ok()) continue;
    TARN_CHECK(Empty(files, path));
    TARN_CHECK(files.Remove(path));
  }
  return Ok();
}

}  // namespace

Result<std::unique_ptr<DataDirectory>> DataDirectory::Open(FileSystem& files, std::string path) {
  TARN_CHECK(files.CreateFolders(path));
  TARN_TRY(const int lock, Lock(path));
  const Result<std::string> format = ReadWholeFile(files, Format("{}/{}", path, kFormatFile));
  std::unique_ptr<DataDirectory> directory(
      new DataDirectory(files, std::move(path), lock, format.Is(Reason::kNotFound)));
  if (directory->is_new()) {
    TARN_CHECK(Initialise(files, directory->path()));
    return directory;
  }
  TARN_CHECK(format.status());
  TARN_CHECK(AdoptFormat(files, directory->path(), *format));
  TARN_CHECK(Empty(files, directory->path() + "/tmp"));
  return directory;
}

DataDirectory::DataDirectory(FileSystem& files, std::string path, int lock, bool is_new)
    : files_(files), path_(std::move(path)), lock_(lock), is_new_(is_new) {}

DataDirectory::~DataDirectory() { close(lock_); }

Result<std::string> DataDirectory::Folder(std::string_view name) const {
  std::string folder = Format("{}/{}", path_, name);
  const std::lock_guard lock(mutex_);
  if (folders_.contains(folder)) return folder;
  TARN_CHECK(files_.CreateFolders(folder));
  if (name != "tmp") TARN_CHECK(files_.SyncFolder(path_));
  folders_.insert(folder);
  return folder;
}

}  // namespace tarn::storage
