#include "api/secrets/routes.h"

#include <crc32c/crc32c.h>

#include <algorithm>

#include "api/logging/lists.h"
#include "api/resource_routes.h"
#include "services/logging/filter.h"
#include "services/secrets/secrets.h"

namespace tarn::api::secrets {
namespace {

namespace vault = services::secrets;
using catalog::ResourcePtr;

const ResourceStyle kSecrets{vault::kSecretKind, "secrets", "secretId"};

Result<Response> CreateSecret(Call& call) {
  if (call.Parameter("secretId").empty()) return Invalid("secretId is required");
  return CreateResource(call, kSecrets);
}

// Newest first.
Result<Response> List(Call& call, const catalog::Kind& kind, std::string_view key) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(auto all, RegistryOf(call).List(call.caller, kind, collection));
  TARN_TRY(const catalog::PageRequest page, call.Page(25'000));
  TARN_TRY(
      const auto filter,
      services::Filter::Parse(
          call.Parameter("filter"),
          services::Filter::OnlyMembers(
              "name state labels annotations createTime destroyTime replication versionAliases")));
  std::ranges::sort(all.items, std::greater(), &catalog::Resource::created);
  std::vector<JsonObject> results;
  for (const ResourcePtr& resource : all.items) {
    if (JsonObject json = ResourceJson(*resource); filter.Matches(json))
      results.push_back(std::move(json));
  }
  return PageOfResults(key, std::move(results), page, true);
}

Result<Response> ListSecrets(Call& call) { return List(call, vault::kSecretKind, "secrets"); }
Result<Response> ListVersions(Call& call) { return List(call, vault::kVersionKind, "versions"); }

Result<Response> DeleteSecret(Call& call) {
  if (const std::string etag = call.Parameter("etag"); !etag.empty()) {
    TARN_TRY(const std::string name, NameInPath(call));
    TARN_TRY(const ResourcePtr secret,
             RegistryOf(call).Get(call.caller, vault::kSecretKind, name, "delete"));
    TARN_CHECK(catalog::CheckEtag(*secret, etag));
  }
  return DeleteResource(call, kSecrets);
}

// No error here quotes the body.
Result<Response> AddVersion(Call& call) {
  TARN_TRY(const std::string secret, NameInPath(call));
  TARN_TRY(const std::string text, call.BodyText());
  const Result<JsonObject> body = ParseJsonObject(text);
  if (!body.ok()) return Invalid("The request's body is not a JSON object");
  const JsonObject& payload = ObjectAt(*body, "payload");
  const std::optional<std::string> data = FromBase64(StringAt(payload, "data"));
  if (!data) return Invalid("payload.data is not base64");
  const bool checksummed = Find(payload, "dataCrc32c") != nullptr;
  if (checksummed && IntegerAt(payload, "dataCrc32c", -1) != crc32c::Crc32c(*data)) {
    return Invalid("The payload does not match its dataCrc32c");
  }
  TARN_TRY(const ResourcePtr version,
           vault::AddVersion(call.services, call.caller, secret, *data, checksummed));
  return JsonResponse(ResourceJson(*version));
}

Result<Response> GetVersion(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const ResourcePtr version, vault::GetVersion(call.services, call.caller, name));
  return JsonResponse(ResourceJson(*version));
}

Result<Response> AccessVersion(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const vault::SecretValue value, vault::AccessVersion(call.services, call.caller, name));
  Response response = JsonResponse({{"name", value.version},
                                    {"payload",
                                     {{"data", ToBase64(value.data)},
                                      {"dataCrc32c", JsonInteger(crc32c::Crc32c(value.data))}}}});
  response.headers.Add("Cache-Control", "no-store");
  return response;
}

Result<Response> ChangeVersion(Call& call, std::string_view verb) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const std::string etag, GetString(body, "etag"));
  TARN_TRY(const ResourcePtr version,
           vault::ChangeVersion(call.services, call.caller, name, verb, etag));
  return JsonResponse(ResourceJson(*version));
}

Result<Response> EnableVersion(Call& call) { return ChangeVersion(call, "enable"); }
Result<Response> DisableVersion(Call& call) { return ChangeVersion(call, "disable"); }
Result<Response> DestroyVersion(Call& call) { return ChangeVersion(call, "destroy"); }

constexpr Route kRoutes[] = {
    {"POST", "", &CreateSecret},
    {"GET", "", &ListSecrets},
    {"POST", "/{id}:addVersion", &AddVersion},
    {"GET", "/{id}:getIamPolicy", &Styled<ResourcePolicy, kSecrets>},
    {"POST", "/{id}:setIamPolicy", &Styled<ResourcePolicy, kSecrets>},
    {"POST", "/{id}:testIamPermissions", &Styled<ResourcePolicy, kSecrets>},
    {"GET", "/{id}", &Styled<GetResource, kSecrets>},
    {"PATCH", "/{id}", &Styled<UpdateResource, kSecrets>},
    {"DELETE", "/{id}", &DeleteSecret},
    {"GET", "/{id}/versions", &ListVersions},
    {"GET", "/{id}/versions/{version}:access", &AccessVersion},
    {"GET", "/{id}/versions/{version}", &GetVersion},
    {"POST", "/{id}/versions/{version}:enable", &EnableVersion},
    {"POST", "/{id}/versions/{version}:disable", &DisableVersion},
    {"POST", "/{id}/versions/{version}:destroy", &DestroyVersion},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/v1/projects/{project}/secrets", kRoutes, &PromptErrorResponse);
}

}  // namespace tarn::api::secrets
