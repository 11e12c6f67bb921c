#include "services/saved_queries/repositories.h"

#include "base/system.h"
#include "catalog/governance/policy.h"

namespace tarn::services::saved_queries {
namespace {

using catalog::Resource;
using catalog::ResourcePtr;

// The API's flag. On its way from Create to Complete it holds the member instead.
constexpr std::string_view kAdmin = "setAuthenticatedUserAdmin";
constexpr size_t kMostBytes = size_t{4} << 20;

// Commits are kept beside the resource, so that they take no memory and no time at start-up.
std::string KeyPrefix(std::string_view name) { return Format("repository/{}/", name); }
std::string LogPrefix(std::string_view name) { return KeyPrefix(name) + "log/"; }
std::string FilesKey(std::string_view name, std::string_view commit) {
  return Format("{}files/{}", KeyPrefix(name), commit);
}
// Later commits sort first.
std::string LogKey(std::string_view name, int64_t number) {
  return Format("{}{:016x}", LogPrefix(name), INT64_MAX - number);
}

Status Complete(const catalog::ResourceStore& /*resources*/, Resource& repository,
                const Resource* previous) {
  const std::string_view admin = StringAt(repository.document, kAdmin);
  if (previous == nullptr && !admin.empty())
    catalog::AddBinding(repository.policy, "roles/dataform.admin", admin);
  repository.document.erase(kAdmin);
  return GetString(repository.document, "displayName").status();
}

Result<JsonObject> LogEntry(const JsonObject& request) {
  const JsonObject& metadata = ObjectAt(request, "commitMetadata");
  const JsonObject& author = ObjectAt(metadata, "author");
  JsonObject entry;
  for (const std::string_view key : {"name", "emailAddress"}) {
    if (StringAt(author, key).empty())
      return MakeError(Reason::kRequired, "A commit needs a commitMetadata.author.{}", key);
    MutableObject(entry, "author")[key] = StringAt(author, key);
  }
  TARN_TRY(entry["commitMessage"], GetString(metadata, "commitMessage"));
  return entry;
}

Status ApplyOperations(const JsonObject& operations, JsonObject& files) {
  if (operations.empty()) return Invalid("A commit needs fileOperations");
  for (const auto& member : operations) {
    const std::string_view path = member.key();
    const JsonObject& operation = ObjectAt(operations, path);
    TARN_TRY(const JsonObject* write, GetObject(operation, "writeFile"));
    if (path.empty() || (write == nullptr) == (Find(operation, "deleteFile") == nullptr))
      return Invalid("The operation on \"{}\" needs a path, and writeFile or deleteFile", path);
    if (write == nullptr) {
      if (files.erase(path) == 0) return MakeError(Reason::kNotFound, "Not found: File {}", path);
      continue;
    }
    TARN_TRY(const std::string encoded, GetString(*write, "contents"));
    const std::optional<std::string> contents = FromBase64(encoded);
    if (!contents) return Invalid("The contents of {} are not base64", path);
    files[path] = ToBase64(*contents);
  }
  return Ok();
}

}  // namespace

const catalog::Kind kRepositoryKind{.title = "Repository",
                                    .permissions = "dataform.repositories",
                                    .settings = "displayName labels setAuthenticatedUserAdmin",
                                    .complete = &Complete};

Result<ResourcePtr> Repositories::Create(std::string_view collection, std::string_view id,
                                         JsonObject document) {
  TARN_TRY(const bool administers, GetBool(document, kAdmin));
  document[kAdmin] = administers ? caller_.member : "";
  return registry_.Create(caller_, kRepositoryKind, collection, id, std::move(document));
}

Status Repositories::Delete(std::string_view name) {
  return services_.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr repository, registry_.Get(caller_, kRepositoryKind, name, "delete"));
    services_.resources.Erase(batch, repository->name, caller_.member);
    return services_.meta.Scan(KeyPrefix(name), "", [&](std::string_view key, std::string_view) {
      batch.Erase(std::string(key));
      return true;
    });
  });
}

Result<JsonObject> Repositories::FilesAt(const Resource& repository,
                                         std::string_view commit) const {
  if (commit.empty()) commit = StringAt(repository.internal, "head");
  if (commit.empty()) return JsonObject();
  TARN_TRY(const auto stored, services_.meta.Get(FilesKey(repository.name, commit)));
  if (!stored) return MakeError(Reason::kNotFound, "Not found: Commit {}", commit);
  return ParseJsonObject(*stored);
}

Result<std::string> Repositories::Commit(std::string_view name, const JsonObject& request) {
  TARN_CHECK(
      RefuseUnknown(request, "commit", "name commitMetadata fileOperations requiredHeadCommitSha"));
  TARN_TRY(const std::string required, GetString(request, "requiredHeadCommitSha"));
  TARN_TRY(JsonObject entry, LogEntry(request));
  std::string commit = RandomHex(40);
  TARN_CHECK(services_.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, registry_.Get(caller_, kRepositoryKind, name, "commit"));
    if (!required.empty() && required != StringAt(current->internal, "head"))
      return MakeError(Reason::kConditionNotMet, "{} has changed since commit {}", name, required);
    TARN_TRY(JsonObject files, FilesAt(*current, ""));
    TARN_CHECK(ApplyOperations(ObjectAt(request, "fileOperations"), files));
    std::string stored = ToText(files);
    if (stored.size() > kMostBytes) return Invalid("A repository's files can hold at most 3 MB");

    Resource next = *current;
    const int64_t number = IntegerAt(next.internal, "commits") + 1;
    next.internal = {{"head", commit}, {"commits", number}};
    entry["commitSha"] = commit;
    entry["commitTime"] =
        FormatRfc3339(services_.resources.Put(batch, std::move(next), caller_.member)->updated);
    batch.Put(LogKey(name, number), ToText(entry));
    batch.Put(FilesKey(name, commit), std::move(stored));
    return Ok();
  }));
  return commit;
}

Result<catalog::Page<Json>> Repositories::History(std::string_view name,
                                                  const catalog::PageRequest& page) {
  TARN_CHECK(registry_.Get(caller_, kRepositoryKind, name, "fetchHistory"));
  const std::string prefix = LogPrefix(name);
  std::vector<std::string> entries;
  catalog::Page<Json> history;
  TARN_CHECK(services_.meta.Scan(prefix, prefix + page.token,
                                 [&](std::string_view key, std::string_view entry) {
                                   if (entries.size() < page.size) {
                                     entries.emplace_back(entry);
                                   } else {
                                     history.next_token = key.substr(prefix.size());
                                   }
                                   return history.next_token.empty();
                                 }));
  for (const std::string& entry : entries) {
    TARN_TRY(history.items.emplace_back(), ParseJson(entry));
  }
  return history;
}

Result<std::string> Repositories::ReadFile(std::string_view name, std::string_view commit,
                                           std::string_view path) {
  TARN_TRY(const ResourcePtr repository, registry_.Get(caller_, kRepositoryKind, name, "readFile"));
  TARN_TRY(const JsonObject files, FilesAt(*repository, commit));
  if (!files.contains(path)) return MakeError(Reason::kNotFound, "Not found: File {}", path);
  return std::string(StringAt(files, path));
}

}  // namespace tarn::services::saved_queries
