// The standard REST methods of a plain kind of resource, whose name is its path after the API's
// version. Add `kResourceRoutes<kStyle>` under the path of the kind's collection.
#pragma once

#include <string>
#include <string_view>

#include "api/router.h"
#include "catalog/registry.h"

namespace tarn::api {

struct ResourceStyle {
  const catalog::Kind& kind;
  std::string_view list_key;  // "connections"
  // The parameter, or member of the body, that holds a new resource's id. If neither does, the id
  // is the last part of the body's `name`, or else made up.
  std::string_view id_key;
  // The member of a request's body that holds the resource, if the body is not the resource itself.
  std::string_view wrapper;
  // Changes are answered with an Operation that is done.
  bool long_running = false;
  // The prefix of the permissions on its IAM policy, if not the kind's own.
  std::string_view policy_permissions;
};

catalog::Registry RegistryOf(const Call& call);
// The resource name that the request's path holds, without any `:verb`. A location is in lower
// case, a project number is replaced by its id, and a named project is made if the owner names it.
Result<std::string> NameInPath(Call& call);

// Its document, with `name`, `etag`, `createTime` and `updateTime`.
JsonObject ResourceJson(const catalog::Resource& resource);
Response DoneOperation(JsonObject response);
// Copies the members that the comma-separated `mask` names, in either letter style, removing those
// that `from` lacks. An empty mask merges all of `from`.
void ApplyMask(JsonObject& document, const JsonObject& from, std::string_view mask);

Result<Response> CreateResource(Call& call, const ResourceStyle& style);
Result<Response> GetResource(Call& call, const ResourceStyle& style);
Result<Response> ListResources(Call& call, const ResourceStyle& style);
Result<Response> UpdateResource(Call& call, const ResourceStyle& style);
Result<Response> DeleteResource(Call& call, const ResourceStyle& style);

// The three IAM methods, for any resource. `permissions` is as in catalog::Kind.
Result<Response> GetPolicy(Call& call, std::string_view permissions, std::string_view name);
Result<Response> SetPolicy(Call& call, std::string_view permissions, std::string_view name);
Result<Response> TestPermissions(Call& call, std::string_view name);
// Whichever of those the path's `:verb` asks for.
Result<Response> PolicyMethod(Call& call, std::string_view permissions, std::string_view name);
Result<Response> ResourcePolicy(Call& call, const ResourceStyle& style);

template <Result<Response> (*kMethod)(Call&, const ResourceStyle&), const ResourceStyle& kStyle>
Result<Response> Styled(Call& call) {
  return kMethod(call, kStyle);
}

template <const ResourceStyle& kStyle>
inline constexpr Route kResourceRoutes[] = {
    {"POST", "/{id}:getIamPolicy", &Styled<ResourcePolicy, kStyle>},
    {"GET", "/{id}:getIamPolicy", &Styled<ResourcePolicy, kStyle>},
    {"POST", "/{id}:setIamPolicy", &Styled<ResourcePolicy, kStyle>},
    {"POST", "/{id}:testIamPermissions", &Styled<ResourcePolicy, kStyle>},
    {"POST", "", &Styled<CreateResource, kStyle>},
    {"GET", "", &Styled<ListResources, kStyle>},
    {"GET", "/{id}", &Styled<GetResource, kStyle>},
    {"PATCH", "/{id}", &Styled<UpdateResource, kStyle>},
    {"DELETE", "/{id}", &Styled<DeleteResource, kStyle>},
};

}  // namespace tarn::api
