#include "api/lineage/routes.h"

#include <algorithm>

#include "api/resource_routes.h"
#include "jobs/job_service.h"
#include "services/lineage/lineage.h"

namespace tarn::api::lineage {
namespace {

namespace rules = services::lineage;

// The name in the path, once the caller is known to be allowed its project's lineage.
Result<std::string> Reach(Call& call) {
  TARN_TRY(std::string name, NameInPath(call));
  TARN_CHECK(call.services.access.Check(call.caller, "datalineage.events.get",
                                        catalog::ProjectResource(Split(name, '/')[1])));
  return name;
}

JsonObject PeriodJson(const rules::Period& period) {
  return {{"startTime", FormatRfc3339(period.start)}, {"endTime", FormatRfc3339(period.end)}};
}

Result<Response> SearchLinks(Call& call) {
  constexpr int64_t kMostLinks = 100;
  TARN_TRY(const std::string parent, Reach(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "searchLinks", "source target pageSize pageToken"));
  const bool by_source = Find(body, "source") != nullptr;
  const JsonObject& entity = ObjectAt(body, by_source ? "source" : "target");
  TARN_CHECK(RefuseUnknown(entity, "entity", "fullyQualifiedName"));
  const std::string_view wanted = StringAt(entity, "fullyQualifiedName");
  if (wanted.empty() || (by_source && Find(body, "target") != nullptr)) {
    return Invalid("Give the fullyQualifiedName of either a source or a target");
  }
  TARN_TRY(const std::optional<int64_t> asked, GetInteger(body, "pageSize"));
  const int64_t size = asked > 0 ? std::min(*asked, kMostLinks) : kMostLinks;
  TARN_TRY(const auto links,
           rules::FindLinks(call.services, call.caller, call.Argument("location")));
  JsonArray items;
  std::string next_token;
  for (const rules::Link& link : links) {
    if (link.id < StringAt(body, "pageToken") ||
        !rules::SameEntity(wanted, by_source ? link.source : link.target)) {
      continue;
    }
    if (std::ssize(items) == size) {
      next_token = link.id;
      break;
    }
    JsonObject json = PeriodJson(link.period);
    json["name"] = Format("{}/links/{}", parent, link.id);
    MutableObject(json, "source")["fullyQualifiedName"] = link.source;
    MutableObject(json, "target")["fullyQualifiedName"] = link.target;
    items.emplace_back(std::move(json));
  }
  return JsonResponse(ListJson("", "links", std::move(items), next_token));
}

Result<Response> SearchProcesses(Call& call) {
  TARN_CHECK(Reach(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const std::vector<std::string> names, GetStrings(body, "links"));
  TARN_TRY(const auto links,
           rules::FindLinks(call.services, call.caller, call.Argument("location")));
  std::map<std::string, JsonArray> by_process;
  for (const std::string& name : names) {
    const std::string id = name.substr(name.rfind('/') + 1);
    const auto link = std::ranges::lower_bound(links, id, {}, &rules::Link::id);
    if (link == links.end() || link->id != id) continue;
    for (const auto& [process, period] : link->processes) {
      JsonObject json = PeriodJson(period);
      json["link"] = name;
      by_process[process].emplace_back(std::move(json));
    }
  }
  JsonArray items;
  for (auto& [process, made] : by_process) {
    items.emplace_back(JsonObject{{"process", process}, {"links", std::move(made)}});
  }
  return JsonResponse(ListJson("", "processLinks", std::move(items), ""));
}

Result<Response> GetProcess(Call& call) {
  TARN_TRY(const std::string name, Reach(call));
  const jobs::JobName job_name{std::string(Split(name, '/')[1]), call.Argument("process"),
                               call.Argument("location")};
  // The right to lineage covers the job's id and kind, and nothing else of it is shown.
  TARN_TRY(const jobs::JobPtr job, call.services.jobs.Get(catalog::Caller::Owner(), job_name));
  const JsonObject resource = job->ToJson();
  return JsonResponse(
      {{"name", name},
       {"displayName", StringAt(ObjectAt(resource, "configuration"), "jobType")},
       {"attributes", JsonObject{{"bigquery_job_id", job_name.id}}},
       {"origin", JsonObject{{"sourceType", "BIGQUERY"},
                             {"name", Format("{}:{}", job_name.project, job_name.location)}}}});
}

constexpr Route kRoutes[] = {
    {"POST", "/{location}:searchLinks", &SearchLinks},
    {"POST", "/{location}:batchSearchLinkProcesses", &SearchProcesses},
    {"GET", "/{location}/processes/{process}", &GetProcess},
};

}  // namespace

void AddRoutes(Router& router) { router.Add("/v1/projects/{project}/locations", kRoutes); }

}  // namespace tarn::api::lineage
