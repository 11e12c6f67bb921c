// Resource Manager: the organization, folders, and where projects stand in them.
#include <algorithm>

#include "api/governance/routes.h"
#include "api/resource_routes.h"
#include "catalog/governance/kinds.h"
#include "catalog/governance/policy.h"

namespace tarn::api::governance {
namespace {

using catalog::kOrganization;
using catalog::ResourcePtr;

const catalog::Kind kOrganizationKind{"Organization", "resourcemanager.organizations"};
const ResourceStyle kOrganizations{kOrganizationKind};
const ResourceStyle kFolders{
    .kind = catalog::kFolderKind, .list_key = "folders", .long_running = true};
const ResourceStyle kProjects{catalog::kProjectKind};

// "folders/7" as version 1 writes it.
JsonObject ResourceId(std::string_view name) {
  const size_t slash = name.find('/');
  return {{"type", name.substr(0, slash - 1)}, {"id", name.substr(slash + 1)}};
}

JsonObject OrganizationJson() {
  return {{"name", kOrganization},
          {"displayName", "tarn.localhost"},
          {"lifecycleState", "ACTIVE"},
          {"owner", JsonObject{{"directoryCustomerId", "tarn"}}}};
}

Result<Response> GetOrganization(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_CHECK(RegistryOf(call).Get(call.caller, kOrganizationKind, name));
  return JsonResponse(OrganizationJson());
}

Result<Response> SearchOrganizations(Call& call) {
  const bool visible = RegistryOf(call).Get(call.caller, kOrganizationKind, kOrganization).ok();
  return JsonResponse(
      ListJson("", "organizations", visible ? JsonArray{OrganizationJson()} : JsonArray(), ""));
}

Result<Response> MoveFolder(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr moved, RegistryOf(call).Update(
                                        call.caller, catalog::kFolderKind, name,
                                        [&](catalog::Resource& folder) {
                                          folder.document["parent"] =
                                              StringAt(body, "destinationParent");
                                          return Ok();
                                        },
                                        "move"));
  return DoneOperation(ResourceJson(*moved));
}

Result<Response> CreateProject(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr project,
           RegistryOf(call).Create(call.caller, catalog::kProjectKind, "projects",
                                   StringAt(body, "projectId"), body));
  if (!call.caller.is_owner()) {
    TARN_CHECK(RegistryOf(call).ChangePolicy(
        catalog::Caller::Owner(), catalog::kProjectKind.permissions, project->name,
        [&](JsonObject& policy) {
          catalog::AddBinding(policy, "roles/owner", call.caller.member);
          return Ok();
        }));
  }
  return DoneOperation(ProjectToJson(*project));
}

// Version 1 moves a project by updating its `parent`.
Result<Response> UpdateProject(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr project,
           RegistryOf(call).Update(call.caller, catalog::kProjectKind, name,
                                   [&](catalog::Resource& resource) {
                                     resource.document = body;
                                     if (Find(body, "parent") == nullptr)
                                       resource.document["parent"] = ResourceId(resource.parent);
                                     return Ok();
                                   }));
  return JsonResponse(ProjectToJson(*project));
}

Result<Response> DeleteProject(Call& /*call*/) { return NotImplemented("deleting a project"); }

Result<Response> GetAncestry(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(ResourcePtr at, RegistryOf(call).Get(call.caller, catalog::kProjectKind, name));
  JsonArray ancestors;
  for (; at && at->name != kOrganization; at = catalog::ParentOf(call.services.resources, *at)) {
    ancestors.emplace_back(JsonObject{{"resourceId", ResourceId(at->name)}});
  }
  ancestors.emplace_back(JsonObject{{"resourceId", ResourceId(kOrganization)}});
  return JsonResponse(ListJson("", "ancestor", std::move(ancestors), ""));
}

// Every operation that Tarn gives out is done already, but Resource Manager's clients ask again.
Result<Response> GetOperation(Call& call) {
  std::string name = call.Argument("subject");
  std::ranges::replace(name, '~', '/');
  const bool is_project = name.starts_with("projects/");
  if (std::ranges::count(name, '/') != 1 || (!is_project && !name.starts_with("folders/")))
    return DoneOperation({});
  TARN_TRY(const ResourcePtr subject,
           RegistryOf(call).Get(call.caller, is_project ? kProjects.kind : kFolders.kind, name));
  return DoneOperation(is_project ? ProjectToJson(*subject) : ResourceJson(*subject));
}

constexpr Route kRoutes[] = {
    {"POST", "/v1/organizations:search", &SearchOrganizations},
    {"GET", "/v1/organizations/{id}", &GetOrganization},
    {"POST", "/v1/organizations/{id}:getIamPolicy", &Styled<ResourcePolicy, kOrganizations>},
    {"POST", "/v1/organizations/{id}:setIamPolicy", &Styled<ResourcePolicy, kOrganizations>},
    {"POST", "/v1/organizations/{id}:testIamPermissions", &Styled<ResourcePolicy, kOrganizations>},
    {"POST", "/v2/folders/{id}:move", &MoveFolder},
    {"POST", "/v1/projects", &CreateProject},
    {"PUT", "/v1/projects/{id}", &UpdateProject},
    {"DELETE", "/v1/projects/{id}", &DeleteProject},
    {"POST", "/v1/projects/{id}:getAncestry", &GetAncestry},
    {"POST", "/v1/projects/{id}:getIamPolicy", &Styled<ResourcePolicy, kProjects>},
    {"POST", "/v1/projects/{id}:setIamPolicy", &Styled<ResourcePolicy, kProjects>},
    {"POST", "/v1/projects/{id}:testIamPermissions", &Styled<ResourcePolicy, kProjects>},
    {"GET", "/v1/operations/done", &GetOperation},
    {"GET", "/v1/operations/{subject}.done", &GetOperation},
};

}  // namespace

JsonObject ProjectToJson(const catalog::Resource& project) {
  JsonObject json = project.document;
  json["projectId"] = project.id();
  if (!json.contains("name")) json["name"] = project.id();
  json["parent"] = ResourceId(project.parent);
  json["lifecycleState"] = "ACTIVE";
  json["createTime"] = FormatRfc3339(project.created);
  return json;
}

void AddHierarchyRoutes(Router& router) {
  router.Add("", kRoutes, &PromptErrorResponse);
  router.Add("/v2/folders", kResourceRoutes<kFolders>);
}

}  // namespace tarn::api::governance
