// A file system that knows what a power cut would leave, and that fails where it is told to.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <set>

#include "base/file_system.h"

namespace tarn::testing {

// Passes everything on to real files under `root`.
class FaultyFileSystem final : public FileSystem {
 public:
  enum class Step { kCreate, kAppend, kSync, kRename, kRemove, kSyncFolder };

  explicit FaultyFileSystem(std::string root) : root_(std::move(root)) {}

  // Called before each step that changes anything. If it returns true the step fails, and a failed
  // append leaves half its bytes.
  std::function<bool(Step)> before = [](Step) { return false; };

  // Writes to `image` what a power cut now would leave: only what was synced or, with `random`,
  // also the removals, the new names and a torn part of the new bytes.
  void Crash(const std::string& image, std::mt19937* random) const {
    std::filesystem::create_directories(image);
    for (const std::string& path : random != nullptr ? Existing() : named_) {
      const std::filesystem::path copy = image + path.substr(root_.size());
      const std::string folder = std::filesystem::path(path).parent_path();
      if (std::filesystem::is_directory(path) ||
          (random == nullptr && folder != root_ && !named_.contains(folder)))
        continue;
      const auto synced = synced_.find(path);
      std::string bytes = synced == synced_.end() ? "" : synced->second;
      if (const std::string now = Contents(path); random != nullptr && now.starts_with(bytes)) {
        bytes = now.substr(0, bytes.size() + (*random)() % (now.size() - bytes.size() + 1));
      }
      std::filesystem::create_directories(copy.parent_path());
      std::ofstream(copy, std::ios::binary) << bytes;
    }
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    TARN_CHECK(Reach(Step::kCreate));
    return Watch(real_->Create(path), path);
  }
  Result<std::unique_ptr<WritableFile>> Reopen(const std::string& path) override {
    return Watch(real_->Reopen(path), path);
  }
  Result<ReadableFilePtr> Open(const std::string& path) override { return real_->Open(path); }
  Status Rename(const std::string& from, const std::string& to) override {
    TARN_CHECK(Reach(Step::kRename));
    synced_[to] = synced_[from];
    return real_->Rename(from, to);
  }
  Status Remove(const std::string& path) override {
    TARN_CHECK(Reach(Step::kRemove));
    return real_->Remove(path);
  }
  Status CreateFolders(const std::string& path) override { return real_->CreateFolders(path); }
  Result<std::vector<std::string>> List(const std::string& folder) override {
    return real_->List(folder);
  }
  Status SyncFolder(const std::string& folder) override {
    TARN_CHECK(Reach(Step::kSyncFolder));
    const auto inside = [&](const std::filesystem::path& path) {
      return path.parent_path() / "" == std::filesystem::path(folder) / "";
    };
    std::erase_if(named_, inside);
    for (const std::string& path : Existing()) {
      if (inside(path)) named_.insert(path);
    }
    return Ok();
  }

 private:
  struct File final : WritableFile {
    Status Append(std::string_view bytes) override {
      Status reached = owner->Reach(Step::kAppend);
      TARN_CHECK(real->Append(reached.ok() ? bytes : bytes.substr(0, bytes.size() / 2)));
      return reached;
    }
    Status Sync() override {
      TARN_CHECK(owner->Reach(Step::kSync));
      owner->synced_[path] = owner->Contents(path);
      // SQLite syncs the database itself when it moves pages there from the log.
      if (const std::string database = path.substr(0, path.size() - 4); path.ends_with("-wal")) {
        owner->synced_[database] = owner->Contents(database);
      }
      return Ok();
    }

    FaultyFileSystem* owner = nullptr;
    std::string path;
    std::unique_ptr<WritableFile> real;
  };

  Status Reach(Step step) const {
    return before(step) ? MakeError(Reason::kResourcesExceeded, "The disk failed") : Ok();
  }

  Result<std::unique_ptr<WritableFile>> Watch(Result<std::unique_ptr<WritableFile>> real,
                                              const std::string& path) {
    auto file = std::make_unique<File>();
    TARN_TRY(file->real, std::move(real));
    file->owner = this;
    file->path = path;
    return file;
  }

  std::string Contents(const std::string& path) const {
    Result<std::string> bytes = ReadWholeFile(*real_, path);
    return bytes.ok() ? *std::move(bytes) : "";
  }

  std::set<std::string> Existing() const {
    std::set<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root_))
      paths.insert(entry.path());
    return paths;
  }

  const std::string root_;
  const std::unique_ptr<FileSystem> real_ = MakeLocalFileSystem(false);
  std::map<std::string, std::string> synced_;
  std::set<std::string> named_;  // those whose folder has been synced since they were made
};

}  // namespace tarn::testing
