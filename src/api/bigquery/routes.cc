#include "api/bigquery/routes.h"

#include "api/bigquery/paths.h"
#include "catalog/catalog.h"

namespace tarn {
// Google's discovery documents, which the build embeds.
extern const std::string_view kBigQueryDiscovery;
extern const std::string_view kConnectionDiscovery;
extern const std::string_view kDataTransferDiscovery;
extern const std::string_view kReservationDiscovery;
}  // namespace tarn

namespace tarn::api::bigquery {
namespace {

constexpr std::string_view kPrefix = "/bigquery/v2";

// The members of the merged documents that do not hold a URL, as text without its closing brace.
std::string MergeDocuments(std::initializer_list<std::string_view> texts) {
  JsonObject merged;
  for (const std::string_view text : texts) {
    const Result<JsonObject> document = ParseJsonObject(text);
    TARN_ASSERT(document.ok());
    MergePatch(merged, *document);
  }
  for (const auto* key : {"rootUrl", "baseUrl", "mtlsRootUrl", "endpoints"}) merged.erase(key);
  std::string text = ToText(merged);
  text.pop_back();
  return text;
}

Response DiscoveryResponse(const Call& call, std::string_view members, std::string_view prefix) {
  const std::string urls = ToText(JsonObject{{"rootUrl", call.base_url + "/"},
                                             {"baseUrl", Format("{}{}/", call.base_url, prefix)}});
  return JsonTextResponse(Format("{},{}", members, urls.substr(1)));
}

// bq asks BigQuery's endpoint for version 1 when it wants connections, transfers or reservations.
Result<Response> GetDiscovery(Call& call) {
  if (call.Parameter("version") == "v1") {
    static const std::string others =
        MergeDocuments({kConnectionDiscovery, kDataTransferDiscovery, kReservationDiscovery});
    return DiscoveryResponse(call, others, "");
  }
  static const std::string own = MergeDocuments({kBigQueryDiscovery});
  return DiscoveryResponse(call, own, kPrefix);
}

Result<Response> ListProjects(Call& call) {
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page, call.services.catalog.ListProjects(call.caller, request));
  JsonArray items;
  for (const catalog::ResourcePtr& project : page.items) {
    JsonObject item{{"kind", "bigquery#project"},
                    {"id", project->id()},
                    {"numericId", StringAt(project->document, "projectNumber")},
                    {"friendlyName", project->id()}};
    MutableObject(item, "projectReference")["projectId"] = project->id();
    items.emplace_back(std::move(item));
  }
  JsonObject list = ListJson("bigquery#projectList", "projects", std::move(items), page.next_token);
  list["totalItems"] = page.items.size();
  return JsonResponse(list);
}

// No model can be made, so a dataset has none.
Result<Response> ListModels(Call& call) {
  TARN_CHECK(call.services.catalog.GetDataset(call.caller, DatasetOf(call)));
  return JsonResponse({});
}

Result<Response> FindModel(Call& call) {
  TARN_CHECK(call.services.catalog.GetDataset(call.caller, DatasetOf(call)));
  return MakeError(Reason::kNotFound, "Not found: Model {}", TableOf(call).ToString());
}

Result<Response> KeyAccount(Call& /*call*/) { return NotImplemented("customer-managed keys"); }

constexpr Route kDiscoveryRoutes[] = {
    {"GET", "/$discovery/rest", &GetDiscovery, Audience::kPublic},
    {"GET", "/discovery/v1/apis/bigquery/v2/rest", &GetDiscovery, Audience::kPublic},
};

constexpr Route kOtherRoutes[] = {
    {"GET", "/projects", &ListProjects},
    {"GET", "/projects/{project}/serviceAccount", &KeyAccount},
    {"GET", "/projects/{project}/datasets/{dataset}/models", &ListModels},
    {"GET", "/projects/{project}/datasets/{dataset}/models/{table}", &FindModel},
    {"DELETE", "/projects/{project}/datasets/{dataset}/models/{table}", &FindModel},
};

}  // namespace

void AddRoutes(Router& router) {
  // Node's client leaves the prefix out when it is given an endpoint.
  for (const std::string_view prefix : {kPrefix, std::string_view()}) {
    for (const auto routes : {QueryRoutes(), JobRoutes(), TableDataRoutes(), TableRoutes(),
                              DatasetRoutes(), RoutineRoutes()}) {
      router.Add(prefix, routes);
    }
    router.Add(prefix, kOtherRoutes);
  }
  router.Add("/upload/bigquery/v2", JobUploadRoutes());
  router.Add("/resumable/upload/bigquery/v2", JobUploadRoutes());
  router.Add("", kDiscoveryRoutes);
}

catalog::DatasetName DatasetOf(const Call& call) {
  return {call.Argument("project"), call.Argument("dataset")};
}

catalog::TableName TableOf(const Call& call) {
  return {call.Argument("project"), call.Argument("dataset"), call.Argument("table")};
}

std::string SelfLink(const Call& call, std::string_view resource) {
  return call.base_url + PathOf(resource);
}

std::string PathOf(std::string_view resource) {
  std::string link(kPrefix);
  for (const std::string_view part : Split(resource, '/')) link += "/" + http::PercentEncode(part);
  return link;
}

Result<std::string> IdFromReference(const Call& call, const JsonObject& body,
                                    std::string_view reference, std::string_view id_key) {
  TARN_CHECK(GetObject(body, reference));
  const JsonObject& name = ObjectAt(body, reference);
  for (const auto& [key, variable] :
       {std::pair("projectId", "project"), {"datasetId", "dataset"}}) {
    const std::string_view given = StringAt(name, key);
    const std::string_view routed = call.arguments.Get(variable);
    if (!given.empty() && !routed.empty() && given != routed) {
      return Invalid("{}.{} is {}, but the URL names {}", reference, key, given, routed);
    }
  }
  TARN_TRY(std::string id, GetString(name, id_key));
  if (!id.empty()) return id;
  return MakeError(Reason::kRequired, "Required parameter is missing: {}.{}", reference, id_key);
}

}  // namespace tarn::api::bigquery
