#include "api/assets/routes.h"

#include <algorithm>

#include "api/logging/lists.h"
#include "api/resource_routes.h"
#include "services/assets/inventory.h"
#include "services/logging/journal.h"

namespace tarn::api::assets {
namespace {

namespace inventory = services::assets;
using Documents = std::vector<JsonObject>;

// Each export leaves its Operation here for a week.
constexpr std::string_view kOperationPrefix = "asset-export/";

Result<std::optional<Micros>> OptionalTime(std::string_view text) {
  const std::optional<Micros> time = ParseRfc3339(text);
  if (!text.empty() && !time) return Invalid("\"{}\" is not an RFC 3339 time", text);
  return time;
}

Result<std::string> ScopeInPath(Call& call) { return NameUpTo(call, 2); }

Result<inventory::Selection> SelectionInQuery(Call& call) {
  inventory::Selection selection{.types = call.request.parameters.All("assetTypes")};
  TARN_TRY(selection.scope, ScopeInPath(call));
  TARN_TRY(selection.content, inventory::ContentFromName(call.Parameter("contentType")));
  TARN_TRY(selection.time, OptionalTime(call.Parameter("readTime")));
  if (call.request.parameters.Has("relationshipTypes"))
    return NotImplemented("relationships between assets");
  return selection;
}

Result<Response> ListAssets(Call& call) {
  TARN_TRY(const inventory::Selection selection, SelectionInQuery(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(1000));
  TARN_TRY(Documents assets, inventory::ListAssets(call.services, call.caller, selection));
  return PageOfResults("assets", std::move(assets), page);
}

Result<Response> GetHistory(Call& call) {
  TARN_TRY(const inventory::Selection selection, SelectionInQuery(call));
  const auto bound = [&](std::string_view name) {
    return OptionalTime(call.Parameter(Format("readTimeWindow.{}", name)));
  };
  TARN_TRY(const std::optional<Micros> start, bound("startTime"));
  TARN_TRY(const std::optional<Micros> end, bound("endTime"));
  const Micros last = end.value_or(call.services.clock.Now());
  TARN_TRY(Documents history, inventory::ReadHistory(call.services, call.caller, selection,
                                                     call.request.parameters.All("assetNames"),
                                                     {start.value_or(last), last}));
  return PageOfResults("assets", std::move(history), {});
}

Result<Response> SearchResources(Call& call) {
  TARN_TRY(const inventory::Selection selection, SelectionInQuery(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(500));
  TARN_TRY(Documents results, inventory::SearchResources(call.services, call.caller, selection,
                                                         call.Parameter("query")));
  TARN_CHECK(SortResults(
      results, call.Parameter("orderBy"),
      "name assetType project displayName description location createTime updateTime state "
      "parentFullResourceName parentAssetType"));
  if (std::string mask = call.Parameter("readMask"); !mask.empty() && mask != "*") {
    std::ranges::replace(mask, ',', ' ');
    for (JsonObject& result : results) result = PickMembers(result, mask);
  }
  return PageOfResults("results", std::move(results), page);
}

Result<Response> SearchPolicies(Call& call) {
  TARN_TRY(const inventory::Selection selection, SelectionInQuery(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(500));
  TARN_TRY(Documents results, inventory::SearchPolicies(call.services, call.caller, selection,
                                                        call.Parameter("query")));
  TARN_CHECK(SortResults(results, call.Parameter("orderBy"), "resource assetType project"));
  return PageOfResults("results", std::move(results), page);
}

std::string OperationKey(Micros id, std::string_view scope) {
  return Format("{}/{}", services::JournalKey(kOperationPrefix, id), scope);
}

// The export is over by the time that it is answered.
Result<Response> ExportAssets(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "request", "assetTypes contentType outputConfig readTime"));
  inventory::Selection selection;
  TARN_TRY(selection.scope, ScopeInPath(call));
  TARN_TRY(selection.types, GetStrings(body, "assetTypes"));
  TARN_TRY(const std::string content, GetString(body, "contentType"));
  TARN_TRY(selection.content, inventory::ContentFromName(content));
  TARN_TRY(const std::string time, GetString(body, "readTime"));
  TARN_TRY(selection.time, OptionalTime(time));
  const Micros now = call.services.clock.Now();
  TARN_CHECK(
      inventory::Export(call.services, call.caller, selection, ObjectAt(body, "outputConfig")));

  const std::string operation = ToText(
      JsonObject{{"name", Format("{}/operations/ExportAssets/{}/{}", selection.scope,
                                 content.empty() ? "CONTENT_TYPE_UNSPECIFIED" : content, now)},
                 {"done", true},
                 {"response",
                  {{"@type", "type.googleapis.com/google.cloud.asset.v1.ExportAssetsResponse"},
                   {"readTime", services::ExactTime(selection.time.value_or(now))},
                   {"outputConfig", ObjectAt(body, "outputConfig")}}}});
  TARN_CHECK(services::TrimJournal(call.services.meta, kOperationPrefix, now - 7 * kDay));
  TARN_CHECK(call.services.meta.Commit([&](storage::WriteBatch& batch) {
    batch.Put(OperationKey(now, selection.scope), operation);
    return Ok();
  }));
  return JsonTextResponse(operation);
}

Result<Response> GetOperation(Call& call) {
  TARN_TRY(const std::string scope, ScopeInPath(call));
  const std::string_view what = call.Argument("content") == "IAM_POLICY" ? "IamPolicy" : "Resource";
  TARN_CHECK(
      call.services.access.Check(call.caller, Format("cloudasset.assets.export{}", what), scope));
  const Micros id = ParseInteger(call.Argument("id")).value_or(0);
  TARN_TRY(std::optional<std::string> operation, call.services.meta.Get(OperationKey(id, scope)));
  if (!operation)
    return MakeError(Reason::kNotFound, "Not found: Operation {}", call.Argument("id"));
  return JsonTextResponse(*std::move(operation));
}

constexpr Route kRoutes[] = {
    {"GET", "/{scope}:searchAllResources", &SearchResources},
    {"GET", "/{scope}:searchAllIamPolicies", &SearchPolicies},
    {"GET", "/{scope}:batchGetAssetsHistory", &GetHistory},
    {"POST", "/{scope}:exportAssets", &ExportAssets},
    {"GET", "/{scope}/assets", &ListAssets},
    {"GET", "/{scope}/operations/ExportAssets/{content}/{id}", &GetOperation},
};

}  // namespace

void AddRoutes(Router& router) {
  for (const char* collection : {"/v1/projects", "/v1/folders", "/v1/organizations"}) {
    router.Add(collection, kRoutes, &PromptErrorResponse);
  }
}

}  // namespace tarn::api::assets
