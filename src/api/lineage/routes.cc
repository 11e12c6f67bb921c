#include "api/lineage/routes.h"

#include <algorithm>

#include "api/resource_routes.h"
#include "services/lineage/lineage.h"

namespace tarn::api::lineage {
namespace {

using services::lineage::Link;
using services::lineage::Period;
using services::lineage::ProcessRecord;
using services::lineage::Reference;
using services::lineage::Side;

constexpr int64_t kLargestPage = 100;
// A job is a process with one run, which has one event. Each of those has this id.
constexpr std::string_view kOnlyId = "1";

// The project and location in the path, whose lineage the caller is allowed.
struct Place {
  std::string project;
  std::string location;
  services::lineage::Search search;

  std::string Name(std::string_view in_project, std::string_view rest) const {
    return Format("projects/{}/locations/{}/{}", in_project, location, rest);
  }
};

Result<Place> Reach(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  const std::string project(Split(name, '/')[1]);
  TARN_CHECK(call.services.access.Check(call.caller, "datalineage.events.get",
                                        catalog::ProjectResource(project)));
  const std::string location = ToLower(call.Argument("location"));
  return Place{project, location, {call.services, call.caller, location}};
}

// ---- Decoding

Result<int64_t> GetLimit(const JsonObject& object, std::string_view key, int64_t fallback,
                         int64_t most) {
  TARN_TRY(const std::optional<int64_t> asked, GetInteger(object, key));
  if (asked.value_or(0) < 0) return Invalid("{} cannot be negative", key);
  return asked > 0 ? std::min(*asked, most) : fallback;
}

Result<catalog::PageRequest> PageOf(const JsonObject& body) {
  TARN_TRY(const int64_t size, GetLimit(body, "pageSize", kLargestPage, kLargestPage));
  TARN_TRY(std::string token, GetString(body, "pageToken"));
  return catalog::PageRequest{std::move(token), static_cast<size_t>(size)};
}

Result<Reference> ReferenceOf(const JsonObject& entity) {
  TARN_CHECK(RefuseUnknown(entity, "entity", "fullyQualifiedName field"));
  TARN_TRY(std::string name, GetString(entity, "fullyQualifiedName"));
  if (name.empty()) return Invalid("An entity needs a fullyQualifiedName");
  TARN_TRY(const std::vector<std::string> path, GetStrings(entity, "field"));
  return Reference{std::move(name), Join(path, ".")};
}

// From a MultipleEntityReference.
Result<std::vector<Reference>> ReferencesOf(const JsonObject& list) {
  constexpr size_t kMost = 20;
  TARN_TRY(const std::vector<const JsonObject*> entities, GetObjects(list, "entities"));
  if (entities.empty() || entities.size() > kMost) return Invalid("Give 1 to {} entities", kMost);
  std::vector<Reference> references;
  for (const JsonObject* entity : entities) {
    TARN_TRY(references.emplace_back(), ReferenceOf(*entity));
  }
  return references;
}

// From a search's SearchFilters.
Result<std::function<bool(const Link&)>> FilterOf(const JsonObject& filters) {
  TARN_CHECK(RefuseUnknown(filters, "filters", "dependencyTypes entitySet timeRange"));
  TARN_TRY(const std::vector<std::string> types, GetStrings(filters, "dependencyTypes"));
  const bool copies = types.empty() || std::ranges::count(types, "EXACT_COPY") > 0;
  const bool others = types.empty() || std::ranges::count(types, "OTHER") > 0;
  const bool columns = StringAt(filters, "entitySet") != "ENTITIES";
  Period range{0, INT64_MAX};
  for (const auto& [key, bound] : {std::pair("startTime", &range.start), {"endTime", &range.end}}) {
    const std::string_view text = StringAt(ObjectAt(filters, "timeRange"), key);
    const std::optional<Micros> time = ParseRfc3339(text);
    if (!text.empty() && !time) return Invalid("timeRange.{} is not a time: {}", key, text);
    *bound = time.value_or(*bound);
  }
  return std::function<bool(const Link&)>([=](const Link& link) {
    const bool wanted = link.source.field.empty() ||
                        (columns && ((copies && link.copied) || (others && link.derived)));
    return wanted && link.period.end >= range.start && link.period.start < range.end;
  });
}

// ---- Encoding

JsonObject WithPeriod(JsonObject json, const Period& period) {
  json["startTime"] = FormatRfc3339(period.start);
  json["endTime"] = FormatRfc3339(period.end);
  return json;
}

JsonObject ReferenceJson(const Reference& reference) {
  JsonObject json{{"fullyQualifiedName", reference.entity}};
  if (reference.field.empty()) return json;
  const std::vector<std::string_view> path = Split(reference.field, '.');
  json["field"] = JsonArray(path.begin(), path.end());
  return json;
}

JsonObject Dependency(bool copied) { return {{"dependencyType", copied ? "EXACT_COPY" : "OTHER"}}; }

JsonObject LinkJson(const Link& link) {
  JsonObject json{{"source", ReferenceJson(link.source)}, {"target", ReferenceJson(link.target)}};
  JsonArray dependencies;
  if (link.copied) dependencies.emplace_back(Dependency(true));
  if (link.derived) dependencies.emplace_back(Dependency(false));
  if (!dependencies.empty()) json["dependencyInfo"] = std::move(dependencies);
  return json;
}

Result<JsonObject> ProcessJson(Place& place, const ProcessRecord& process) {
  return JsonObject{
      {"name", place.Name(place.project, "processes/" + process.id)},
      {"displayName", process.kind},
      {"attributes", JsonObject{{"bigquery_job_id", process.job}}},
      {"origin", JsonObject{{"sourceType", "BIGQUERY"},
                            {"name", Format("{}:{}", place.project, place.location)}}}};
}

std::string RunName(const Place& place, const ProcessRecord& process) {
  return place.Name(place.project, Format("processes/{}/runs/{}", process.id, kOnlyId));
}

Result<JsonObject> RunJson(Place& place, const ProcessRecord& process) {
  return WithPeriod({{"name", RunName(place, process)}, {"state", "COMPLETED"}}, process.period);
}

Result<JsonObject> EventJson(Place& place, const ProcessRecord& process) {
  TARN_TRY(const std::vector<Link> links, place.search.LinksOf(process));
  JsonArray items;
  for (const Link& link : links) {
    JsonObject json = LinkJson(link);
    if (json.contains("dependencyInfo")) json["dependencyInfo"] = Dependency(!link.derived);
    items.emplace_back(std::move(json));
  }
  return WithPeriod({{"name", Format("{}/lineageEvents/{}", RunName(place, process), kOnlyId)},
                     {"links", std::move(items)}},
                    process.period);
}

// ---- Searches

Result<std::vector<Reference>> WantedOf(const JsonObject& body, std::string_view key) {
  if (!key.ends_with('s')) {
    TARN_TRY(Reference only, ReferenceOf(ObjectAt(body, key)));
    return std::vector{std::move(only)};
  }
  TARN_TRY(std::vector<Reference> wanted, ReferencesOf(ObjectAt(body, key)));
  if (std::ranges::count(wanted, wanted[0].entity, &Reference::entity) != std::ssize(wanted)) {
    return Invalid("All of the {} must have the same fullyQualifiedName", key);
  }
  return wanted;
}

Result<Response> SearchLinks(Call& call) {
  TARN_TRY(Place place, Reach(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(
      RefuseUnknown(body, "searchLinks", "source target sources targets pageSize pageToken"));
  std::vector<std::string_view> given = {"source", "sources", "target", "targets"};
  std::erase_if(given, [&](std::string_view key) { return Find(body, key) == nullptr; });
  if (given.size() != 1) return Invalid("Give one of source, sources, target and targets");
  TARN_TRY(const std::vector<Reference> wanted, WantedOf(body, given[0]));
  TARN_TRY(const catalog::PageRequest request, PageOf(body));
  const Side side = given[0].starts_with("source") ? Side::kSource : Side::kTarget;
  TARN_TRY(const auto page, place.search.Links(side, wanted, request));
  JsonArray items;
  for (const Link& link : page.items) {
    JsonObject json = WithPeriod(LinkJson(link), link.period);
    json["name"] = place.Name(place.project, "links/" + link.id);
    items.emplace_back(std::move(json));
  }
  return JsonResponse(ListJson("", "links", std::move(items), page.next_token));
}

Result<services::lineage::Traversal> TraversalOf(const JsonObject& body) {
  const std::string_view direction = StringAt(body, "direction");
  if (direction != "UPSTREAM" && direction != "DOWNSTREAM") {
    return Invalid("The direction must be UPSTREAM or DOWNSTREAM");
  }
  services::lineage::Traversal traversal{direction == "UPSTREAM" ? Side::kTarget : Side::kSource};
  TARN_TRY(traversal.roots, ReferencesOf(ObjectAt(ObjectAt(body, "rootCriteria"), "entities")));
  TARN_TRY(traversal.keep, FilterOf(ObjectAt(body, "filters")));
  TARN_TRY(traversal.most_depth, GetLimit(ObjectAt(body, "limits"), "maxDepth", 5, 100));
  TARN_TRY(traversal.most_links, GetLimit(ObjectAt(body, "limits"), "maxResults", 1000, 10'000));
  return traversal;
}

// Over REST a stream of responses is a JSON array of them.
Result<Response> SearchLineage(Call& call) {
  TARN_TRY(Place place, Reach(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "searchLineageStreaming",
                           "direction filters limits locations rootCriteria"));
  TARN_TRY(const std::vector<std::string> locations, GetStrings(body, "locations"));
  for (const std::string& location : locations) {
    if (ToLower(location) != place.location) return NotImplemented("searches across locations");
  }
  TARN_TRY(const services::lineage::Traversal traversal, TraversalOf(body));
  TARN_TRY(const size_t most_processes,
           GetLimit(ObjectAt(body, "limits"), "maxProcessPerLink", 0, kLargestPage));
  TARN_TRY(const std::vector<Link> links, place.search.Traverse(traversal));
  JsonArray items;
  for (const Link& link : links) {
    JsonObject& json = items.emplace_back(LinkJson(link)).get_object();
    json["depth"] = link.depth;
    json["location"] = place.location;
    if (most_processes == 0) continue;
    TARN_TRY(const auto made, place.search.Processes({&link.id, 1}, {.size = most_processes}));
    JsonArray& processes = json["processes"].emplace_array();
    for (const services::lineage::ProcessLinks& process : made.items) {
      MutableObject(processes.emplace_back(JsonObject()).get_object(), "process")["name"] =
          place.Name(process.project, "processes/" + process.id);
    }
  }
  return JsonTextResponse(Format("[{}]", ToText(ListJson("", "links", std::move(items), ""))));
}

Result<Response> SearchProcesses(Call& call) {
  TARN_TRY(Place place, Reach(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const std::vector<std::string> names, GetStrings(body, "links"));
  if (std::ssize(names) > kLargestPage) return Invalid("Give at most {} links", kLargestPage);
  std::vector<std::string> ids;
  std::map<std::string, std::string> name_of;
  for (const std::string& name : names) name_of[ids.emplace_back(Split(name, '/').back())] = name;
  TARN_TRY(const catalog::PageRequest request, PageOf(body));
  TARN_TRY(const auto page, place.search.Processes(ids, request));
  JsonArray items;
  for (const services::lineage::ProcessLinks& process : page.items) {
    JsonArray links;
    for (const auto& [id, period] : process.links) {
      links.emplace_back(WithPeriod({{"link", name_of[id]}}, period));
    }
    items.emplace_back(
        JsonObject{{"process", place.Name(process.project, "processes/" + process.id)},
                   {"links", std::move(links)}});
  }
  return JsonResponse(ListJson("", "processLinks", std::move(items), page.next_token));
}

// ---- Processes, runs and events

using Render = Result<JsonObject> (*)(Place&, const ProcessRecord&);

Result<Response> ListProcesses(Call& call) {
  TARN_TRY(Place place, Reach(call));
  TARN_TRY(const catalog::PageRequest request, call.Page(kLargestPage));
  TARN_TRY(const std::vector<ProcessRecord> processes,
           jobs::lineage::LinkStore(call.services.meta)
               .Processes(place.project, place.location, request.token, request.size + 1));
  const bool more = processes.size() > request.size;
  JsonArray items;
  for (const ProcessRecord& process :
       std::span(processes).first(processes.size() - (more ? 1 : 0))) {
    TARN_TRY(items.emplace_back(nullptr), ProcessJson(place, process));
  }
  return JsonResponse(ListJson("", "processes", std::move(items), more ? processes.back().id : ""));
}

// Something of the process in the path, or with `list_key` a list of that one thing.
Result<Response> Show(Call& call, Render render, std::string_view list_key = {}) {
  TARN_TRY(Place place, Reach(call));
  const std::string id = call.Argument("process");
  TARN_TRY(
      const std::vector<ProcessRecord> found,
      jobs::lineage::LinkStore(call.services.meta).Processes(place.project, place.location, id, 1));
  const auto is_other = [&](std::string_view part) {
    return !call.Argument(part).empty() && call.Argument(part) != kOnlyId;
  };
  if (found.empty() || found[0].id != id || is_other("run") || is_other("event")) {
    TARN_TRY(const std::string name, NameInPath(call));
    return MakeError(Reason::kNotFound, "Not found: {}", name);
  }
  TARN_TRY(JsonObject json, render(place, found[0]));
  if (list_key.empty()) return JsonResponse(json);
  JsonArray items;
  items.emplace_back(std::move(json));
  return JsonResponse(ListJson("", list_key, std::move(items), ""));
}

Result<Response> RefuseReport(Call& call) {
  TARN_CHECK(Reach(call));
  return PromptErrorResponse(NotImplemented("lineage that other tools report"));
}

constexpr Route kRoutes[] = {
    {"POST", "/{location}:searchLinks", &SearchLinks},
    {"POST", "/{location}:searchLineageStreaming", &SearchLineage},
    {"POST", "/{location}:batchSearchLinkProcesses", &SearchProcesses},
    {"POST", "/{location}:processOpenLineageRunEvent", &RefuseReport},
    {"POST", "/{location}/processes", &RefuseReport},
    {"GET", "/{location}/processes", &ListProcesses},
    {"GET", "/{location}/processes/{process}", [](Call& call) { return Show(call, ProcessJson); }},
    {"GET", "/{location}/processes/{process}/runs",
     [](Call& call) { return Show(call, RunJson, "runs"); }},
    {"GET", "/{location}/processes/{process}/runs/{run}",
     [](Call& call) { return Show(call, RunJson); }},
    {"GET", "/{location}/processes/{process}/runs/{run}/lineageEvents",
     [](Call& call) { return Show(call, EventJson, "lineageEvents"); }},
    {"GET", "/{location}/processes/{process}/runs/{run}/lineageEvents/{event}",
     [](Call& call) { return Show(call, EventJson); }},
};

}  // namespace

void AddRoutes(Router& router) { router.Add("/v1/projects/{project}/locations", kRoutes); }

}  // namespace tarn::api::lineage
