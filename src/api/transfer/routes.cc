// The BigQuery Data Transfer API.
#include "api/transfer/routes.h"

#include <algorithm>

#include "api/resource_routes.h"
#include "api/transfer/camel_body.h"
#include "catalog/names.h"
#include "services/transfer/data_sources.h"
#include "services/transfer/transfer_configs.h"

namespace tarn::api::transfer {
namespace {

namespace rules = services::transfer;
using catalog::Resource;
using catalog::ResourcePtr;

rules::TransferConfigs Configs(Call& call) {
  return {call.services, call.backend.background.Get<rules::Scheduler>(), call.caller};
}

Result<std::string> ProjectInPath(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  return std::string(Split(name, '/')[1]);
}

// Empty if the path has none, or has `-`.
std::string LocationInPath(const Call& call) {
  const std::string location = ToLower(call.Argument("location"));
  return location == "-" ? "" : location;
}

Result<ResourcePtr> ConfigInPath(Call& call) {
  TARN_TRY(const std::string project, ProjectInPath(call));
  TARN_TRY(const auto configs, Configs(call).List(project, LocationInPath(call)));
  const std::string id = call.Argument("config");
  const auto found = std::ranges::find(configs, id, &Resource::id);
  if (found != configs.end()) return *found;
  return MakeError(Reason::kNotFound, "Not found: Transfer config {}", id);
}

// True if the repeated parameter is absent, or has `value`.
bool Selects(const Call& call, std::string_view parameter, std::string_view value) {
  bool filtered = false;
  for (const auto& [name, wanted] : call.request.parameters) {
    if (name != parameter || wanted.empty() || wanted.ends_with("_UNSPECIFIED")) continue;
    if (wanted == value) return true;
    filtered = true;
  }
  return !filtered;
}

JsonObject ConfigJson(const Call& call, const Resource& config) {
  JsonObject json = config.document;
  json["name"] = config.name;
  json["datasetRegion"] = Split(config.name, '/')[3];
  json["updateTime"] = FormatRfc3339(IntegerAt(config.internal, "edited"));
  json["ownerInfo"] = JsonObject{
      {"email", catalog::Caller{std::string(StringAt(config.internal, "member"))}.email()}};
  if (const auto next = rules::NextRunTime(config)) json["nextRunTime"] = FormatRfc3339(*next);
  for (const ResourcePtr& run :
       call.services.resources.List(rules::RunsOf(config.name), {.size = 1}).items) {
    json["state"] = StringAt(run->document, "state");
  }
  JsonObject timed = PickMembers(ObjectAt(config.document, "scheduleOptions"), "startTime endTime");
  timed["schedule"] = StringAt(config.document, "schedule");
  const bool manual = BoolAt(ObjectAt(config.document, "scheduleOptions"), "disableAutoScheduling");
  json["scheduleOptionsV2"] = manual ? JsonObject{{"manualSchedule", JsonObject()}}
                                     : JsonObject{{"timeBasedSchedule", std::move(timed)}};
  return json;
}

JsonObject RunJson(const Resource& config, const Resource& run) {
  JsonObject json =
      PickMembers(config.document, "dataSourceId destinationDatasetId params schedule");
  MergePatch(json, run.document);
  json["name"] = run.name;
  json["updateTime"] = FormatRfc3339(run.updated);
  return json;
}

Response RunList(std::string_view key, const Resource& config, const std::vector<ResourcePtr>& runs,
                 std::string_view next_token = {}) {
  JsonArray items;
  for (const ResourcePtr& run : runs) items.emplace_back(RunJson(config, *run));
  return JsonResponse(ListJson("", key, std::move(items), next_token));
}

// ---- Data sources

JsonObject DataSourceJson(std::string_view collection, const rules::DataSource& source) {
  return {{"name", Format("{}/{}", collection, source.id)},
          {"dataSourceId", source.id},
          {"displayName", source.display_name},
          {"defaultSchedule", rules::kDefaultSchedule},
          {"supportsCustomSchedule", true},
          {"minimumScheduleInterval", Format("{}s", source.shortest_interval / kSecond)}};
}

Result<Response> DataSources(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_CHECK(call.services.access.Check(call.caller, "bigquery.transfers.get",
                                        catalog::ProjectResource(Split(name, '/')[1])));
  if (const std::string id = call.Argument("source"); !id.empty()) {
    TARN_TRY(const rules::DataSource* source, rules::FindDataSource(id));
    if (call.request.method == "POST") return JsonResponse({{"hasValidCreds", true}});
    return JsonResponse(DataSourceJson(name.substr(0, name.rfind('/')), *source));
  }
  JsonArray items;
  for (const rules::DataSource& source : rules::DataSources())
    items.emplace_back(DataSourceJson(name, source));
  return JsonResponse(ListJson("", "dataSources", std::move(items), ""));
}

// ---- Configs

Result<Response> CreateConfig(Call& call) {
  TARN_TRY(const std::string project, ProjectInPath(call));
  TARN_TRY(JsonObject body, CamelBody(call));
  TARN_TRY(const ResourcePtr config,
           Configs(call).Create(project, LocationInPath(call), std::move(body),
                                call.Parameter("serviceAccountName")));
  return JsonResponse(ConfigJson(call, *config));
}

Result<Response> ListConfigs(Call& call) {
  TARN_TRY(const std::string project, ProjectInPath(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(1000));
  TARN_TRY(const auto configs, Configs(call).List(project, LocationInPath(call)));
  JsonArray items;
  std::string next_token;
  for (const ResourcePtr& config : configs) {
    if (config->name < page.token ||
        !Selects(call, "dataSourceIds", StringAt(config->document, "dataSourceId"))) {
      continue;
    }
    if (items.size() == page.size) {
      next_token = config->name;
      break;
    }
    items.emplace_back(ConfigJson(call, *config));
  }
  return JsonResponse(ListJson("", "transferConfigs", std::move(items), next_token));
}

Result<Response> GetConfig(Call& call) {
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  return JsonResponse(ConfigJson(call, *config));
}

Result<Response> UpdateConfig(Call& call) {
  constexpr std::string_view kPrefix = "transfer_config.";  // bq starts each path with it
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  TARN_TRY(const JsonObject body, CamelBody(call));
  std::string mask = call.Parameter("updateMask");
  if (mask.empty()) return Error{Reason::kRequired, "Required parameter is missing: updateMask"};
  for (size_t at = 0; (at = mask.find(kPrefix)) != std::string::npos;)
    mask.erase(at, kPrefix.size());
  TARN_TRY(const ResourcePtr updated,
           Configs(call).Update(
               config->name, [&](JsonObject& document) { ApplyMask(document, body, mask); },
               call.Parameter("serviceAccountName")));
  return JsonResponse(ConfigJson(call, *updated));
}

Result<Response> DeleteConfig(Call& call) {
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  TARN_CHECK(Configs(call).Delete(config->name));
  return JsonResponse({});
}

// ---- Runs

// startManualRuns, and the older scheduleRuns, whose body is a time range.
Result<Response> StartRuns(Call& call) {
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  TARN_TRY(const JsonObject body, CamelBody(call));
  const JsonObject& range =
      body.contains("requestedTimeRange") ? ObjectAt(body, "requestedTimeRange") : body;
  TARN_TRY(const std::optional<Micros> time, rules::GetTime(body, "requestedRunTime"));
  TARN_TRY(const std::optional<Micros> start, rules::GetTime(range, "startTime"));
  TARN_TRY(const std::optional<Micros> end, rules::GetTime(range, "endTime"));
  if (time ? start || end : !start || !end) {
    return Invalid("Give either requestedRunTime, or a time range with a startTime and an endTime");
  }
  TARN_TRY(const auto runs, time ? Configs(call).StartRun(config->name, *time)
                                 : Configs(call).Backfill(config->name, *start, *end));
  return RunList("runs", *config, runs);
}

Result<Response> ListRuns(Call& call) {
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  const auto page =
      call.services.resources.List(rules::RunsOf(config->name), request, [&](const Resource& run) {
        return Selects(call, "states", StringAt(run.document, "state"));
      });
  return RunList("transferRuns", *config, page.items, page.next_token);
}

// Gets or deletes a run, or lists its messages.
Result<Response> OneRun(Call& call) {
  TARN_TRY(const ResourcePtr config, ConfigInPath(call));
  const std::string name = Format("{}/{}", rules::RunsOf(config->name), call.Argument("run"));
  if (call.request.method == "DELETE") {
    TARN_CHECK(Configs(call).DeleteRun(config->name, name));
    return JsonResponse({});
  }
  const ResourcePtr run = call.services.resources.Get(name);
  if (!run) return MakeError(Reason::kNotFound, "Not found: Transfer run {}", name);
  if (!call.request.path.ends_with("/transferLogs")) return JsonResponse(RunJson(*config, *run));
  JsonArray messages;
  for (const Json& message : ArrayAt(run->internal, "messages")) {
    if (Selects(call, "messageTypes", StringAt(message.as_object(), "severity")))
      messages.push_back(message);
  }
  return JsonResponse(ListJson("", "transferMessages", std::move(messages), ""));
}

constexpr Route kRoutes[] = {
    {"GET", "/dataSources", &DataSources},
    {"GET", "/dataSources/{source}", &DataSources},
    {"POST", "/dataSources/{source}:checkValidCreds", &DataSources},
    {"POST", "/transferConfigs", &CreateConfig},
    {"GET", "/transferConfigs", &ListConfigs},
    {"POST", "/transferConfigs/{config}:startManualRuns", &StartRuns},
    {"POST", "/transferConfigs/{config}:scheduleRuns", &StartRuns},
    {"GET", "/transferConfigs/{config}", &GetConfig},
    {"PATCH", "/transferConfigs/{config}", &UpdateConfig},
    {"DELETE", "/transferConfigs/{config}", &DeleteConfig},
    {"GET", "/transferConfigs/{config}/runs", &ListRuns},
    {"GET", "/transferConfigs/{config}/runs/{run}", &OneRun},
    {"DELETE", "/transferConfigs/{config}/runs/{run}", &OneRun},
    {"GET", "/transferConfigs/{config}/runs/{run}/transferLogs", &OneRun},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/v1/projects/{project}/locations/{location}", kRoutes);
  router.Add("/v1/projects/{project}", kRoutes);
  AddStorageTransferRoutes(router);
}

}  // namespace tarn::api::transfer
