// While commits are held back, the metadata is copied and each data file gets a second name under
// tmp/. Files never change once a commit names them, and are unlinked only after a later one, so
// that is all of one instant. A backup has the layout of a data directory, but is marked by BACKUP
// in place of FORMAT, so that no server starts in it.
#include "storage/backup.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/system.h"

namespace tarn::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolders[] = {"segments", "objects", "results"};
constexpr std::string_view kKeySuffix = "-key";
constexpr const char* kDatabase = "meta.db";
constexpr const char* kFormat = "FORMAT";
constexpr const char* kMarker = "BACKUP";

// Runs `work`, which may throw as std::filesystem does.
template <typename Work>
auto Caught(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const fs::filesystem_error& thrown) {
    const bool full = thrown.code() == std::errc::no_space_on_device;
    return MakeError(full ? Reason::kResourcesExceeded : Reason::kInvalid, "Could not use {}: {}",
                     (thrown.path2().empty() ? thrown.path1() : thrown.path2()).string(),
                     thrown.code().message());
  }
}

// Keeps other backups and restores out of a folder.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {}
  FolderLock(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

  Status Take(const fs::path& folder) const {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return Ok();
    return MakeError(Reason::kResourceInUse, "{} is in use by a server, a backup or a restore",
                     folder.string());
  }

 private:
  int descriptor_;
};

// The data files and keys under `root`, relative to it.
std::set<fs::path> DataFilesIn(const fs::path& root) {
  std::set<fs::path> files;
  for (const std::string_view folder : kFolders) {
    if (!fs::exists(root / folder)) continue;
    for (const auto& entry : fs::directory_iterator(root / folder))
      files.insert(folder / entry.path().filename());
  }
  for (const auto& entry : fs::directory_iterator(root)) {
    if (entry.path().string().ends_with(kKeySuffix)) files.insert(entry.path().filename());
  }
  return files;
}

Status TakeSnapshot(DataDirectory& directory, MetaStore& meta, const fs::path& snapshot) {
  const fs::path root = directory.path();
  for (const std::string_view folder : kFolders) fs::create_directories(snapshot / folder);
  fs::copy_file(root / kFormat, snapshot / kFormat);
  TARN_CHECK(meta.Commit([&](WriteBatch&) {
    for (const std::string& name : {std::string(kDatabase), Format("{}-wal", kDatabase)})
      fs::copy_file(root / name, snapshot / name);
    for (const fs::path& file : DataFilesIn(root)) {
      std::error_code failure;
      fs::create_hard_link(root / file, snapshot / file, failure);
      // One that has just gone was not named by any commit.
      if (failure && fs::exists(root / file)) fs::copy_file(root / file, snapshot / file);
    }
    return Ok();
  }));
  // Opening the copy moves its log into the database, which is then one file.
  const auto files = MakeLocalFileSystem(false);
  TARN_TRY(const auto copy, DataDirectory::Open(*files, snapshot));
  TARN_TRY(const auto store, MetaStore::Open(*copy, false));
  return store->Verify();
}

// Copies the data files that differ, and then the database that names them.
Result<BackupSummary> CopyDirectory(FileSystem& disk, const fs::path& from, const fs::path& to) {
  BackupSummary summary;
  const auto copy = [&](const fs::path& file) -> Status {
    const fs::path draft = to / (file.string() + ".part");
    const fs::file_time_type modified = fs::last_write_time(from / file);
    fs::copy_file(from / file, draft, fs::copy_options::overwrite_existing);
    fs::last_write_time(draft, modified);
    ++summary.copied_files;
    summary.copied_bytes += static_cast<int64_t>(fs::file_size(draft));
    TARN_TRY(const auto written, disk.Reopen(draft));
    TARN_CHECK(written->Sync());
    return disk.Rename(draft, to / file);
  };
  for (const std::string_view folder : kFolders) TARN_CHECK(disk.CreateFolders(to / folder));
  const std::set<fs::path> files = DataFilesIn(from);
  for (const fs::path& file : files) {
    const bool same = fs::exists(to / file) &&
                      fs::file_size(to / file) == fs::file_size(from / file) &&
                      fs::last_write_time(to / file) == fs::last_write_time(from / file);
    if (!same) TARN_CHECK(copy(file));
  }
  for (const std::string_view folder : kFolders) TARN_CHECK(disk.SyncFolder(to / folder));
  TARN_CHECK(disk.SyncFolder(to));
  TARN_CHECK(copy(kDatabase));
  TARN_CHECK(disk.SyncFolder(to));
  TARN_CHECK(disk.SyncFolder(to / ".."));
  for (const fs::path& file : DataFilesIn(to)) {
    if (!files.contains(file)) fs::remove(to / file);
  }
  summary.files = std::ssize(files) + 1;
  return summary;
}

Status CopyFormat(FileSystem& disk, const fs::path& from, const fs::path& to) {
  TARN_TRY(const std::string format, ReadWholeFile(disk, from));
  return ReplaceFile(disk, to, format);
}

}  // namespace

Result<BackupSummary> WriteBackup(DataDirectory& directory, MetaStore& meta,
                                  const std::string& backup) {
  TARN_TRY(const std::string temporary, directory.Folder("tmp"));
  const fs::path snapshot = Format("{}/backup-{}", temporary, RandomHex(16));
  const auto disk = MakeLocalFileSystem(true);
  Result<BackupSummary> written = Caught([&]() -> Result<BackupSummary> {
    const fs::path to = fs::weakly_canonical(backup);
    if ((to / "").string().starts_with((fs::canonical(directory.path()) / "").string())) {
      return Invalid("A backup cannot lie inside the data directory");
    }
    TARN_CHECK(disk->CreateFolders(to));
    const FolderLock lock(to);
    TARN_CHECK(lock.Take(to));
    if (!fs::is_empty(to) && !fs::exists(to / kMarker))
      return Invalid("{} holds other files and is not a Tarn backup", backup);
    TARN_CHECK(TakeSnapshot(directory, meta, snapshot));
    TARN_CHECK(CopyFormat(*disk, snapshot / kFormat, to / kMarker));
    return CopyDirectory(*disk, snapshot, to);
  });
  std::error_code ignored;  // the next start empties tmp/
  fs::remove_all(snapshot, ignored);
  return written;
}

Result<BackupSummary> RestoreBackup(const std::string& backup, const std::string& path) {
  const auto disk = MakeLocalFileSystem(true);
  return Caught([&]() -> Result<BackupSummary> {
    const fs::path from = backup;
    if (!fs::exists(from / kMarker) || !fs::exists(from / kDatabase))
      return Invalid("{} is not a finished Tarn backup", backup);
    const FolderLock reading(from);
    TARN_CHECK(reading.Take(from));
    TARN_CHECK(disk->CreateFolders(path));
    const FolderLock writing(path);
    TARN_CHECK(writing.Take(path));
    if (!fs::is_empty(path)) return Invalid("{} is not empty: restore into a new folder", path);
    TARN_TRY(const BackupSummary summary, CopyDirectory(*disk, from, path));
    // Last, so that no server takes half a restore for a data directory.
    TARN_CHECK(CopyFormat(*disk, from / kMarker, fs::path(path) / kFormat));
    return summary;
  });
}

}  // namespace tarn::storage
