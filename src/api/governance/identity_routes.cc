// Who can be granted what: service accounts, groups and roles.
#include <set>

#include "api/auth/tokens.h"
#include "api/governance/routes.h"
#include "api/resource_routes.h"
#include "catalog/governance/kinds.h"
#include "catalog/governance/roles.h"
#include "catalog/names.h"

namespace tarn::api::governance {
namespace {

using catalog::ResourcePtr;

const ResourceStyle kAccounts{catalog::kServiceAccountKind, "accounts", "accountId",
                              "serviceAccount"};
const ResourceStyle kRoles{catalog::kCustomRoleKind, "roles", "roleId", "role"};
const ResourceStyle kGroups{
    .kind = catalog::kGroupKind, .list_key = "groups", .long_running = true};
const ResourceStyle kMemberships{
    .kind = catalog::kMembershipKind, .list_key = "memberships", .long_running = true};

// Disables, enables or deletes it. A deleted one stays known, so that its tokens stop working.
Result<Response> SwitchAccount(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  const bool deletes = call.request.method == "DELETE";
  TARN_CHECK(RegistryOf(call).Update(
      call.caller, kAccounts.kind, name,
      [&](catalog::Resource& account) {
        account.document["disabled"] = !call.request.path.ends_with(":enable");
        account.internal["deleted"] = deletes;
        return Ok();
      },
      deletes ? "delete" : "update"));
  return JsonResponse({});
}

Result<Response> GenerateAccessToken(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "generateAccessToken", "scope lifetime"));
  TARN_TRY(const ResourcePtr account,
           RegistryOf(call).Get(call.caller, kAccounts.kind, name, "getAccessToken"));
  TARN_TRY(const std::string lifetime, GetString(body, "lifetime", "3600s"));
  const int64_t seconds =
      ParseInteger(lifetime.substr(0, lifetime.find_first_of(".s"))).value_or(0);
  if (seconds < 1 || seconds > 12 * kHour / kSecond)
    return Invalid("A token's lifetime is between 1s and 43200s");
  return JsonResponse(
      {{"accessToken",
        call.backend.tokens.Issue(Format("serviceAccount:{}", account->id()), seconds * kSecond)},
       {"expireTime", FormatRfc3339(Clock().Now() + seconds * kSecond).substr(0, 19) + "Z"}});
}

JsonObject RoleJson(const catalog::PredefinedRole& role) {
  const std::vector<std::string_view> patterns = catalog::PermissionsOf(role);
  return {{"name", role.name},
          {"stage", "GA"},
          {"includedPermissions", JsonArray(patterns.begin(), patterns.end())}};
}

Result<Response> PredefinedRoles(Call& call) {
  JsonArray roles;
  const std::string wanted = call.Argument("id");
  for (const catalog::PredefinedRole& role : catalog::PredefinedRoles()) {
    if (role.name == "roles/" + wanted) return JsonResponse(RoleJson(role));
    roles.emplace_back(JsonObject{{"name", role.name}, {"stage", "GA"}});
  }
  if (!wanted.empty()) return MakeError(Reason::kNotFound, "Not found: Role roles/{}", wanted);
  return JsonResponse(ListJson("", "roles", std::move(roles), ""));
}

// Those of the predefined roles, whatever the resource.
Result<Response> TestablePermissions(Call& /*call*/) {
  std::set<std::string_view> names;
  for (const catalog::PredefinedRole& role : catalog::PredefinedRoles()) {
    for (const std::string_view name : catalog::PermissionsOf(role)) names.insert(name);
  }
  JsonArray permissions;
  for (const std::string_view name : names) permissions.emplace_back(JsonObject{{"name", name}});
  return JsonResponse(ListJson("", "permissions", std::move(permissions), ""));
}

// Through nested groups too.
Result<Response> CheckMembership(Call& call) {
  const std::string group = ToLower(call.Argument("group"));
  TARN_CHECK(RegistryOf(call).Get(call.caller, kGroups.kind, Format("groups/{}", group)));
  const std::string query = call.Parameter("query");
  const std::vector<std::string_view> parts = Split(query, '\'');
  if (parts.size() != 3 || !parts[0].starts_with("member_key_id") || !parts[2].empty()) {
    return Invalid("The query must be member_key_id == 'ADDRESS'");
  }
  const catalog::Caller member{Format("user:{}", parts[1])};
  return JsonResponse({{"hasMembership", call.services.access.IsMember(member, "group:" + group)}});
}

// A group's id, and a membership's, is its address.
Result<Response> CreateByAddress(Call& call, const ResourceStyle& style) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  const std::string address = ToLower(
      StringAt(ObjectAt(body, &style == &kGroups ? "groupKey" : "preferredMemberKey"), "id"));
  if (address.find('@') == std::string::npos)
    return Invalid("\"{}\" is not an e-mail address", address);
  for (const Json& role : ArrayAt(body, "roles")) {
    if (role.is_object()) TARN_CHECK(RefuseUnknown(role.get_object(), "roles", "name"));
  }
  TARN_TRY(const ResourcePtr created,
           RegistryOf(call).Create(call.caller, style.kind, collection, address, body));
  return DoneOperation(ResourceJson(*created));
}

Result<Response> LookUp(Call& call, const ResourceStyle& style) {
  TARN_TRY(const std::string collection, NameInPath(call));
  const std::string address =
      ToLower(call.Parameter(&style == &kGroups ? "groupKey.id" : "memberKey.id"));
  if (address.find('/') != std::string::npos)
    return Invalid("\"{}\" is not an e-mail address", address);
  TARN_TRY(const ResourcePtr found,
           RegistryOf(call).Get(call.caller, style.kind, Format("{}/{}", collection, address)));
  return JsonResponse({{"name", found->name}});
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/serviceAccounts/{id}:generateAccessToken", &GenerateAccessToken},
    {"POST", "/projects/{project}/serviceAccounts/{id}:disable", &SwitchAccount},
    {"POST", "/projects/{project}/serviceAccounts/{id}:enable", &SwitchAccount},
    {"DELETE", "/projects/{project}/serviceAccounts/{id}", &SwitchAccount},
    {"GET", "/roles", &PredefinedRoles},
    {"GET", "/roles/{id}", &PredefinedRoles},
    {"POST", "/permissions:queryTestablePermissions", &TestablePermissions},
    {"POST", "/groups", &Styled<CreateByAddress, kGroups>},
    // There is one customer and one kind of group, so a search finds them all.
    {"GET", "/groups:search", &Styled<ListResources, kGroups>},
    {"GET", "/groups:lookup", &Styled<LookUp, kGroups>},
    {"POST", "/groups/{group}/memberships", &Styled<CreateByAddress, kMemberships>},
    {"GET", "/groups/{group}/memberships:checkTransitiveMembership", &CheckMembership},
    {"GET", "/groups/{group}/memberships:lookup", &Styled<LookUp, kMemberships>},
};

}  // namespace

void AddIdentityRoutes(Router& router) {
  router.Add("/v1", kRoutes);
  router.Add("/v1/projects/{project}/serviceAccounts", kResourceRoutes<kAccounts>);
  router.Add("/v1/projects/{project}/roles", kResourceRoutes<kRoles>);
  router.Add("/v1/organizations/{organization}/roles", kResourceRoutes<kRoles>);
  router.Add("/v1/groups", kResourceRoutes<kGroups>);
  router.Add("/v1/groups/{group}/memberships", kResourceRoutes<kMemberships>);
}

}  // namespace tarn::api::governance
