#include "services/secrets/secrets.h"

#include <algorithm>
#include <cctype>

#include "base/system.h"
#include "services/logging/audit.h"
#include "values/crypto/ciphers.h"

namespace tarn::services::secrets {
namespace {

using catalog::Resource;
using catalog::ResourcePtr;

constexpr size_t kKeyBytes = 32;
constexpr size_t kLargestPayload = 64 << 10;

std::string VersionName(std::string_view secret, int64_t number) {
  return Format("{}/versions/{}", secret, number);
}

// Versions are numbered from 1 and go only with their secret.
int64_t CountVersions(const catalog::ResourceStore& resources, std::string_view secret) {
  return std::ssize(resources.Below(Format("{}/versions/", secret)));
}

// Where the copies are is harmless, since there is one. A key of the user's own is not.
Status CheckReplication(const JsonObject& document) {
  TARN_CHECK(GetObject(document, "replication"));
  const JsonObject& replication = ObjectAt(document, "replication");
  if (replication.empty()) return Invalid("A secret needs a replication policy");
  TARN_CHECK(RefuseUnknown(replication, "replication", "automatic userManaged"));
  TARN_CHECK(RefuseUnknown(ObjectAt(replication, "automatic"), "replication.automatic", ""));
  TARN_TRY(const auto replicas, GetObjects(ObjectAt(replication, "userManaged"), "replicas"));
  for (const JsonObject* replica : replicas)
    TARN_CHECK(RefuseUnknown(*replica, "replicas", "location"));
  return Ok();
}

Status CompleteSecret(const catalog::ResourceStore& resources, Resource& secret,
                      const Resource* previous) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (!std::ranges::all_of(secret.id(), allowed)) {
    return Invalid("Invalid Secret ID \"{}\": use letters, digits, dashes and underscores",
                   secret.id());
  }
  TARN_CHECK(CheckReplication(secret.document));
  if (previous != nullptr &&
      ObjectAt(previous->document, "replication") != ObjectAt(secret.document, "replication")) {
    return Invalid("A secret's replication policy cannot be changed");
  }
  TARN_CHECK(GetObject(secret.document, "annotations"));
  TARN_CHECK(GetObject(secret.document, "versionAliases"));
  const JsonObject& aliases = ObjectAt(secret.document, "versionAliases");
  for (const auto& [alias, version] : aliases) {
    TARN_TRY(const std::optional<int64_t> number, GetInteger(aliases, alias));
    if (alias.empty() || alias == "latest" ||
        std::isalpha(static_cast<unsigned char>(alias[0])) == 0 ||
        !resources.Get(VersionName(secret.name, number.value_or(0)))) {
      return Invalid("The alias \"{}\" must start with a letter and name a version that exists",
                     std::string_view(alias));
    }
  }
  return Ok();
}

// With `may_make`, call it inside a commit, so that only one key is ever made.
Result<std::string> LoadKey(const jobs::Services& services, bool may_make) {
  FileSystem& files = services.directory.files();
  const std::string path = services.directory.path() + "/secrets-key";
  Result<std::string> key = ReadWholeFile(files, path);
  if (key.Is(Reason::kNotFound) && may_make) {
    key = RandomBytes(kKeyBytes);
    TARN_CHECK(ReplaceFile(files, path, *key));
  }
  if (key.ok() ? key->size() == kKeyBytes : !key.Is(Reason::kNotFound)) return key;
  return MakeError(Reason::kDataLoss, "The data directory's secrets-key is missing or damaged");
}

Result<ResourcePtr> Reach(const jobs::Services& services, const catalog::Caller& caller,
                          std::string_view name, std::string_view verb) {
  TARN_CHECK(services.access.Check(caller, Format("{}.{}", kVersionKind.permissions, verb), name));
  const std::vector<std::string_view> parts = Split(name, '/');
  if (parts.size() != 6 || parts[2] != "secrets" || parts[4] != "versions") {
    return Invalid("\"{}\" is not projects/PROJECT/secrets/SECRET/versions/VERSION", name);
  }
  if (const ResourcePtr secret =
          services.resources.Get(Format("{}/{}/secrets/{}", parts[0], parts[1], parts[3]))) {
    const int64_t number = parts[5] == "latest"
                               ? CountVersions(services.resources, secret->name)
                               : ParseInteger(parts[5]).value_or(IntegerAt(
                                     ObjectAt(secret->document, "versionAliases"), parts[5]));
    if (ResourcePtr version = services.resources.Get(VersionName(secret->name, number)))
      return version;
  }
  return MakeError(Reason::kNotFound, "Not found: {} {}", kVersionKind.title, name);
}

Error InWrongState(const Resource& version) {
  return MakeError(Reason::kBadRequest, "Secret version {} is in {} state", version.name,
                   StringAt(version.document, "state"));
}

Result<SecretValue> Open(const jobs::Services& services, const catalog::Caller& caller,
                         std::string_view name) {
  TARN_TRY(const ResourcePtr version, Reach(services, caller, name, "access"));
  if (StringAt(version->document, "state") != "ENABLED") return InWrongState(*version);
  TARN_TRY(const std::string key, LoadKey(services, false));
  SecretValue value{version->name};
  const std::string sealed = FromBase64(StringAt(version->internal, "sealed")).value_or("");
  if (Unseal(value.data, Cipher::kAesGcm, key, sealed, version->name)) return value;
  return MakeError(Reason::kDataLoss, "{} does not open with the data directory's secrets-key",
                   version->name);
}

}  // namespace

const catalog::Kind kSecretKind = {.title = "Secret",
                                   .permissions = "secretmanager.secrets",
                                   .settings = "replication labels annotations versionAliases",
                                   .complete = CompleteSecret};
const catalog::Kind kVersionKind = {.title = "Secret version",
                                    .permissions = "secretmanager.versions"};

Result<ResourcePtr> AddVersion(jobs::Services& services, const catalog::Caller& caller,
                               const std::string& secret, std::string_view data, bool checksummed) {
  ResourcePtr added;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_CHECK(services.access.Check(caller, "secretmanager.versions.add", secret));
    if (!services.resources.Get(secret))
      return MakeError(Reason::kNotFound, "Not found: Secret {}", secret);
    if (data.empty() || data.size() > kLargestPayload)
      return Invalid("A secret's payload must be 1 byte to 64 KiB");
    Resource version{
        .name = VersionName(secret, CountVersions(services.resources, secret) + 1),
        .parent = secret,
        .document = {{"state", "ENABLED"}, {"clientSpecifiedPayloadChecksum", checksummed}}};
    TARN_TRY(const std::string key, LoadKey(services, true));
    std::string sealed;
    if (!Seal(sealed, Cipher::kAesGcm, key, data, version.name)) {
      return Error{Reason::kInternal, "The secret could not be encrypted"};
    }
    version.internal["sealed"] = ToBase64(sealed);
    added = services.resources.Put(batch, std::move(version), caller.member);
    return Ok();
  }));
  return added;
}

Result<ResourcePtr> GetVersion(jobs::Services& services, const catalog::Caller& caller,
                               std::string_view name) {
  return Reach(services, caller, name, "get");
}

Result<SecretValue> AccessVersion(jobs::Services& services, const catalog::Caller& caller,
                                  std::string_view name) {
  Result<SecretValue> value = Open(services, caller, name);
  const logging::DataAccess access{
      .resource = value.ok() ? value->version : std::string(name),
      .method = "google.cloud.secretmanager.v1.SecretManagerService.AccessSecretVersion",
      .log_type = "DATA_READ"};
  TARN_CHECK(logging::RecordAccess(services, caller, access, value.status()));
  return value;
}

Result<ResourcePtr> ChangeVersion(jobs::Services& services, const catalog::Caller& caller,
                                  std::string_view name, std::string_view verb,
                                  std::string_view etag) {
  ResourcePtr changed;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, Reach(services, caller, name, verb));
    TARN_CHECK(catalog::CheckEtag(*current, etag));
    if (StringAt(current->document, "state") == "DESTROYED") return InWrongState(*current);
    Resource next = *current;
    next.document["state"] =
        verb == "enable" ? "ENABLED" : (verb == "disable" ? "DISABLED" : "DESTROYED");
    if (verb == "destroy") {
      next.internal.clear();
      next.document["destroyTime"] = FormatRfc3339(services.clock.Now());
    }
    changed = services.resources.Put(batch, std::move(next), caller.member);
    return Ok();
  }));
  return changed;
}

}  // namespace tarn::services::secrets
