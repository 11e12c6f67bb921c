#include "api/storage/hmac_keys.h"

#include "api/resource_routes.h"
#include "api/storage/routes.h"
#include "base/system.h"
#include "catalog/catalog.h"

namespace tarn::api::gcs {
namespace {

using catalog::Resource;
using catalog::ResourcePtr;
using catalog::ResourceStore;

constexpr size_t kMostKeysOfAnAccount = 10;

std::string_view EmailOf(const Resource& key) {
  return StringAt(key.document, "serviceAccountEmail");
}
bool IsActive(const Resource& key) { return StringAt(key.document, "state") == "ACTIVE"; }

Status CompleteKey(const ResourceStore& resources, Resource& key, const Resource* previous) {
  if (!IsActive(key) && StringAt(key.document, "state") != "INACTIVE")
    return Invalid("An HMAC key's state must be ACTIVE or INACTIVE");
  if (previous != nullptr) return Ok();
  const ResourcePtr account = resources.Get(catalog::ServiceAccountResource(EmailOf(key)));
  if (account == nullptr || account->id() != EmailOf(key) || account->parent != key.parent ||
      BoolAt(account->internal, "deleted")) {
    return MakeError(Reason::kNotFound, "The project has no service account '{}'", EmailOf(key));
  }
  const auto same_account = [&](const Resource& other) { return EmailOf(other) == EmailOf(key); };
  if (resources.List(key.parent + "/hmacKeys", {}, same_account).items.size() >=
      kMostKeysOfAnAccount)
    return Invalid("A service account can have at most {} HMAC keys", kMostKeysOfAnAccount);
  key.internal["secret"] = ToBase64(RandomBytes(30));
  return Ok();
}

Status CheckInactive(const ResourceStore& /*resources*/, const Resource& key) {
  return IsActive(key) ? Invalid("An HMAC key must be INACTIVE before it is deleted") : Ok();
}

const catalog::Kind kKind{.title = "HMAC key",
                          .permissions = "storage.hmacKeys",
                          .settings = "serviceAccountEmail state",
                          .complete = &CompleteKey,
                          .check_unused = &CheckInactive};

Result<std::string> ProjectOf(const Call& call, std::string_view verb) {
  TARN_CHECK(call.services.access.Check(call.caller, Format("{}.{}", kKind.permissions, verb),
                                        catalog::ProjectResource(call.Argument("project"))));
  TARN_TRY(const ResourcePtr project,
           call.services.catalog.GetProject(catalog::Caller::Owner(), call.Argument("project")));
  return project->name;
}

std::string KeyName(const Call& call) {
  return Format("{}/hmacKeys/{}", catalog::ProjectResource(call.Argument("project")),
                call.Argument("id"));
}

JsonObject KeyJson(const Call& call, const Resource& key) {
  JsonObject json{{"kind", "storage#hmacKeyMetadata"},
                  {"id", Format("{}/{}", call.Argument("project"), key.id())},
                  {"selfLink", Format("{}/storage/v1/{}", call.base_url, key.name)},
                  {"accessId", key.id()},
                  {"projectId", call.Argument("project")},
                  {"etag", key.etag},
                  {"timeCreated", FormatRfc3339(key.created)},
                  {"updated", FormatRfc3339(key.updated)}};
  MergePatch(json, key.document);
  return json;
}

Result<Response> CreateKey(Call& call) {
  TARN_TRY(const std::string project, ProjectOf(call, "create"));
  TARN_TRY(
      const ResourcePtr key,
      RegistryOf(call).Create(
          call.caller, kKind, project + "/hmacKeys", "GOOG" + ToUpper(RandomHex(57)),
          {{"serviceAccountEmail", call.Parameter("serviceAccountEmail")}, {"state", "ACTIVE"}}));
  return JsonResponse({{"kind", "storage#hmacKey"},
                       {"secret", StringAt(key->internal, "secret")},
                       {"metadata", KeyJson(call, *key)}});
}

Result<Response> ListKeys(Call& call) {
  TARN_TRY(const std::string project, ProjectOf(call, "list"));
  TARN_TRY(const catalog::PageRequest request, call.Page(250));
  const std::string email = call.Parameter("serviceAccountEmail");
  const auto page = call.services.resources.List(
      project + "/hmacKeys", request,
      [&](const Resource& key) { return email.empty() || EmailOf(key) == email; });
  JsonArray items;
  for (const ResourcePtr& key : page.items) items.emplace_back(KeyJson(call, *key));
  return JsonResponse(
      ListJson("storage#hmacKeysMetadata", "items", std::move(items), page.next_token));
}

Result<Response> GetKey(Call& call) {
  TARN_TRY(const ResourcePtr key, RegistryOf(call).Get(call.caller, kKind, KeyName(call)));
  return JsonResponse(KeyJson(call, *key));
}

Result<Response> UpdateKey(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr updated,
           RegistryOf(call).Update(call.caller, kKind, KeyName(call), [&](Resource& key) {
             key.document["state"] = StringAt(body, "state");
             return catalog::CheckEtag(key, StringAt(body, "etag"));
           }));
  return JsonResponse(KeyJson(call, *updated));
}

Result<Response> DeleteKey(Call& call) {
  TARN_CHECK(RegistryOf(call).Delete(call.caller, kKind, KeyName(call)));
  return NoContent();
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/hmacKeys", &CreateKey},
    {"GET", "/projects/{project}/hmacKeys", &ListKeys},
    {"GET", "/projects/{project}/hmacKeys/{id}", &GetKey},
    {"PUT", "/projects/{project}/hmacKeys/{id}", &UpdateKey},
    {"DELETE", "/projects/{project}/hmacKeys/{id}", &DeleteKey},
};

}  // namespace

std::span<const Route> HmacKeyRoutes() { return kRoutes; }

std::optional<HmacKey> FindHmacKey(const ResourceStore& resources, std::string_view access_id) {
  for (const ResourcePtr& project : resources.List("projects").items) {
    const ResourcePtr key = resources.Get(Format("{}/hmacKeys/{}", project->name, access_id));
    if (key == nullptr || !IsActive(*key)) continue;
    // A key that is older than its account belonged to a deleted one of the same name.
    const ResourcePtr account = resources.Get(catalog::ServiceAccountResource(EmailOf(*key)));
    if (account && account->created <= key->created && !BoolAt(account->document, "disabled"))
      return HmacKey{std::string(EmailOf(*key)), std::string(StringAt(key->internal, "secret"))};
  }
  return std::nullopt;
}

}  // namespace tarn::api::gcs
