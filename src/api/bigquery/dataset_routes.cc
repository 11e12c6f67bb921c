#include "api/bigquery/routes.h"
#include "catalog/catalog.h"

namespace tarn::api::bigquery {
namespace {

Result<Response> DatasetResponse(const Call& call, const Result<catalog::ResourcePtr>& dataset) {
  TARN_CHECK(dataset.status());
  JsonObject json = catalog::DatasetToJson(**dataset);
  json["selfLink"] = SelfLink(call, (*dataset)->name);
  return JsonResponse(json);
}

Result<Response> InsertDataset(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  TARN_TRY(std::string id, IdFromReference(call, body, "datasetReference", "datasetId"));
  const catalog::DatasetName name{call.Argument("project"), std::move(id)};
  return DatasetResponse(call,
                         call.services.catalog.CreateDataset(call.caller, name, std::move(body)));
}

Result<Response> GetDataset(Call& call) {
  return DatasetResponse(call, call.services.catalog.GetDataset(call.caller, DatasetOf(call)));
}

Result<Response> ListDatasets(Call& call) {
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const bool hidden, call.FlagParameter("all"));
  TARN_TRY(const auto page,
           call.services.catalog.ListDatasets(call.caller, call.Argument("project"), request,
                                              hidden, call.Parameter("filter")));
  JsonArray items;
  for (const catalog::ResourcePtr& dataset : page.items) {
    items.emplace_back(PickMembers(catalog::DatasetToJson(*dataset),
                                   "kind id datasetReference friendlyName labels location type"));
  }
  return JsonResponse(
      ListJson("bigquery#datasetList", "datasets", std::move(items), page.next_token));
}

// PATCH merges the body in and PUT replaces with it, each within what `updateMode` covers.
Result<Response> UpdateDataset(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  const std::string mode = call.Parameter("updateMode");
  if (mode == "UPDATE_METADATA") {
    body.erase("access");
  } else if (mode == "UPDATE_ACL") {
    body = PickMembers(body, "access");
    call.request.method = "PATCH";
  } else if (!mode.empty() && mode != "UPDATE_FULL" && mode != "UPDATE_MODE_UNSPECIFIED") {
    return Invalid("Invalid value for 'updateMode': {}", mode);
  }
  return DatasetResponse(
      call, call.services.catalog.UpdateDataset(call.caller, DatasetOf(call), call.ExpectedEtag(),
                                                call.EditWith(body)));
}

Result<Response> DeleteDataset(Call& call) {
  TARN_TRY(const bool contents, call.FlagParameter("deleteContents"));
  TARN_CHECK(call.services.catalog.DeleteDataset(call.caller, DatasetOf(call), contents));
  return NoContent();
}

Result<Response> UndeleteDataset(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "undelete", ""));
  return DatasetResponse(call, call.services.catalog.UndeleteDataset(call.caller, DatasetOf(call)));
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/datasets", &InsertDataset},
    {"GET", "/projects/{project}/datasets", &ListDatasets},
    {"GET", "/projects/{project}/datasets/{dataset}", &GetDataset},
    {"PATCH", "/projects/{project}/datasets/{dataset}", &UpdateDataset},
    {"PUT", "/projects/{project}/datasets/{dataset}", &UpdateDataset},
    {"DELETE", "/projects/{project}/datasets/{dataset}", &DeleteDataset},
    {"POST", "/projects/{project}/datasets/{dataset}:undelete", &UndeleteDataset},
};

}  // namespace

std::span<const Route> DatasetRoutes() { return kRoutes; }

}  // namespace tarn::api::bigquery
