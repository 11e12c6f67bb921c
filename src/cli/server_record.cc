#include "cli/server_record.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>

#include "api/http/message.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/system.h"

namespace tarn::cli {
namespace {

namespace fs = std::filesystem;
using api::http::Descriptor;

std::string RecordPath(const std::string& data_dir) { return data_dir + "/server.json"; }

enum class Liveness { kNoRecord, kGone, kRunning };

Liveness LivenessOf(const std::string& data_dir) {
  const Descriptor file(open(RecordPath(data_dir).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return Liveness::kNoRecord;
  return flock(file.get(), LOCK_SH | LOCK_NB) == 0 ? Liveness::kGone : Liveness::kRunning;
}

std::optional<ServerRecord> ReadRecord(const std::string& data_dir) {
  if (LivenessOf(data_dir) != Liveness::kRunning) return std::nullopt;
  const auto text = ReadWholeFile(*MakeLocalFileSystem(false), RecordPath(data_dir));
  const auto json = text.ok() ? ParseJsonObject(*text) : text.status();
  if (!json.ok()) return std::nullopt;
  return ServerRecord{.data_dir = data_dir,
                      .host = std::string(StringAt(*json, "host")),
                      .port = static_cast<int>(IntegerAt(*json, "port")),
                      .grpc_port = static_cast<int>(IntegerAt(*json, "grpcPort")),
                      .project = std::string(StringAt(*json, "project")),
                      .stands_for = std::string(StringAt(*json, "standsFor"))};
}

std::string EphemeralRoot() {
  const char* temporary = std::getenv("TMPDIR");
  const bool set = temporary != nullptr && *temporary != '\0';
  return AbsolutePath(Format("{}/tarn-ephemeral-{}", set ? temporary : "/tmp", geteuid()));
}

// Its name is known to all, so another user could have made it first.
bool IsPrivateFolder(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

std::vector<std::string> EphemeralFolders() {
  const std::string root = EphemeralRoot();
  if (!IsPrivateFolder(root)) return {};
  Result<std::vector<std::string>> names = MakeLocalFileSystem(false)->List(root);
  if (!names.ok()) return {};
  for (std::string& name : *names) name.insert(0, root + "/");
  return *std::move(names);
}

}  // namespace

std::string ServerRecord::Url() const { return "http://" + api::http::JoinAuthority(host, port); }

Result<Descriptor> PublishRecord(const ServerRecord& record) {
  const std::string text = ToText(JsonObject{{"url", record.Url()},
                                             {"host", record.host},
                                             {"port", record.port},
                                             {"grpcPort", record.grpc_port},
                                             {"pid", getpid()},
                                             {"project", record.project},
                                             {"standsFor", record.stands_for}});
  // It is locked before it has its name, so no one sees it unlocked while the server runs.
  const std::string path = RecordPath(record.data_dir);
  const std::string draft = path + ".new";
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file.valid() || flock(file.get(), LOCK_EX) != 0 ||
      write(file.get(), text.data(), text.size()) != std::ssize(text) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    return Invalid("Could not write {}: {}", path, std::strerror(errno));
  }
  return file;
}

Result<ServerRecord> FindServer(const DataDirOption& data_dir) {
  const std::string path = AbsolutePath(data_dir.path);
  if (std::optional<ServerRecord> record = ReadRecord(path)) return *std::move(record);
  std::vector<ServerRecord> found;
  for (const std::string& folder : EphemeralFolders()) {
    if (std::optional<ServerRecord> record = ReadRecord(folder))
      found.push_back(*std::move(record));
  }
  // A directory that holds data was meant, so a server started elsewhere is no substitute.
  const bool meant = data_dir.given || LivenessOf(path) == Liveness::kGone;
  const auto stands_in = [&](const ServerRecord& record) { return record.stands_for == path; };
  if (meant || std::ranges::any_of(found, stands_in)) std::erase_if(found, std::not_fn(stands_in));
  if (found.size() == 1) return found.front();
  if (found.empty()) {
    return Invalid("No server is running on {}. Start one with `tarn serve`, or pass --data-dir",
                   path);
  }
  std::string choices;
  for (const ServerRecord& record : found) {
    choices += Format("\n  --data-dir {}  ({})", record.data_dir, record.Url());
  }
  return Invalid("Several ephemeral servers are running. Choose one:{}", choices);
}

std::string AbsolutePath(const std::string& path) {
  std::error_code ignored;
  const fs::path absolute = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  if (absolute.empty()) return path;
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

Result<std::unique_ptr<EphemeralDirectory>> EphemeralDirectory::Make() {
  const std::string root = EphemeralRoot();
  mkdir(root.c_str(), 0700);
  if (!IsPrivateFolder(root)) {
    return Invalid("{} is not a private folder of yours. Set TMPDIR to another place", root);
  }
  std::string path = Format("{}/{}", root, RandomHex(10));
  if (mkdir(path.c_str(), 0700) != 0) {
    return Invalid("Could not make {}: {}", path, std::strerror(errno));
  }
  return std::unique_ptr<EphemeralDirectory>(new EphemeralDirectory(std::move(path)));
}

EphemeralDirectory::~EphemeralDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void EphemeralDirectory::RemoveAbandoned() {
  for (std::string& folder : EphemeralFolders()) {
    if (LivenessOf(folder) != Liveness::kGone) continue;
    const EphemeralDirectory removed(std::move(folder));
  }
}

}  // namespace tarn::cli
