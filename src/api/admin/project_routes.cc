#include <algorithm>

#include "api/admin/routes.h"
#include "api/governance/routes.h"
#include "api/resource_routes.h"
#include "catalog/catalog.h"

namespace tarn::api::admin {
namespace {

// Always on, in every project.
constexpr std::string_view kServed[] = {
    "bigquery.googleapis.com",          "bigquerystorage.googleapis.com",
    "storage.googleapis.com",           "storage-api.googleapis.com",
    "storage-component.googleapis.com", "cloudresourcemanager.googleapis.com",
    "serviceusage.googleapis.com"};

Result<catalog::ResourcePtr> ProjectOf(Call& call) {
  return call.services.catalog.GetProject(call.caller, call.Argument("project"));
}

Result<Response> GetProject(Call& call) {
  TARN_TRY(const catalog::ResourcePtr project, ProjectOf(call));
  return JsonResponse(governance::ProjectToJson(*project));
}

// No project has a billing account. Terraform's provider asks whenever it reads one.
Result<Response> GetBillingInfo(Call& call) {
  TARN_TRY(const catalog::ResourcePtr project, ProjectOf(call));
  return JsonResponse({{"name", project->name + "/billingInfo"},
                       {"projectId", project->id()},
                       {"billingEnabled", false}});
}

Result<Response> ListProjects(Call& call) {
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  // gcloud asks for the projects that are not being deleted, which is all of them.
  if (const std::string filter = call.Parameter("filter");
      !filter.empty() && filter != "lifecycleState:ACTIVE") {
    return NotImplemented("filters on the list of projects");
  }
  TARN_TRY(const auto page, call.services.catalog.ListProjects(call.caller, request));
  JsonArray items;
  for (const catalog::ResourcePtr& project : page.items)
    items.emplace_back(governance::ProjectToJson(*project));
  return JsonResponse(ListJson("", "projects", std::move(items), page.next_token));
}

JsonObject ServiceJson(const catalog::Resource& project, std::string_view service) {
  const std::string parent = Format("projects/{}", StringAt(project.document, "projectNumber"));
  const bool served = std::ranges::count(kServed, service) != 0;
  JsonObject json{{"name", Format("{}/services/{}", parent, service)},
                  {"parent", parent},
                  {"state", served ? "ENABLED" : "DISABLED"}};
  MutableObject(json, "config")["name"] = service;
  return json;
}

Result<Response> GetService(Call& call) {
  TARN_TRY(const catalog::ResourcePtr project, ProjectOf(call));
  return JsonResponse(ServiceJson(*project, call.Argument("service")));
}

Result<Response> ListServices(Call& call) {
  TARN_TRY(const catalog::ResourcePtr project, ProjectOf(call));
  JsonArray items;
  if (call.Parameter("filter") != "state:DISABLED") {
    for (const std::string_view name : kServed) items.emplace_back(ServiceJson(*project, name));
  }
  return JsonResponse(ListJson("", "services", std::move(items), ""));
}

// Nothing needs enabling, so this changes nothing, whichever services it names.
Result<Response> EnableServices(Call& call) {
  TARN_TRY(const catalog::ResourcePtr project, ProjectOf(call));
  TARN_CHECK(
      call.services.access.Check(call.caller, "serviceusage.services.enable", project->name));
  return DoneOperation({});
}

Result<Response> DisableService(Call& /*call*/) { return NotImplemented("disabling a service"); }

constexpr Route kRoutes[] = {
    {"GET", "", &ListProjects},
    {"GET", "/{project}", &GetProject},
    {"GET", "/{project}/billingInfo", &GetBillingInfo},
    {"GET", "/{project}/services", &ListServices},
    {"GET", "/{project}/services/{service}", &GetService},
    {"POST", "/{project}/services:batchEnable", &EnableServices},
    {"POST", "/{project}/services/{service}:enable", &EnableServices},
    {"POST", "/{project}/services/{service}:disable", &DisableService},
};

}  // namespace

void AddProjectRoutes(Router& router) { router.Add("/v1/projects", kRoutes, &PromptErrorResponse); }

}  // namespace tarn::api::admin
