#include <algorithm>

#include "api/bigquery/routes.h"
#include "catalog/catalog.h"
#include "jobs/ddl/definitions.h"

namespace tarn::api::bigquery {
namespace {

constexpr std::string_view kListedMembers =
    "etag routineReference routineType creationTime lastModifiedTime language "
    "remoteFunctionOptions";

// `readMask` names the members wanted, with commas between. `fallback` has spaces.
JsonObject Masked(const Call& call, const catalog::Resource& routine, std::string_view fallback) {
  const JsonObject json = catalog::RoutineToJson(routine);
  std::string mask = call.Parameter("readMask");
  if (mask.empty()) return fallback.empty() ? json : PickMembers(json, fallback);
  std::ranges::replace(mask, ',', ' ');
  return PickMembers(json, mask);
}

Result<Response> StoreRoutine(Call& call, const catalog::TableName& name, JsonObject routine,
                              catalog::IfExists if_exists) {
  DropNulls(routine);
  TARN_CHECK(jobs::CompleteRoutine(call.services, call.caller, name, routine));
  TARN_TRY(const catalog::ResourcePtr stored,
           call.services.catalog.CreateRoutine(call.caller, name, std::move(routine), if_exists));
  return JsonResponse(catalog::RoutineToJson(*stored));
}

Result<Response> InsertRoutine(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  catalog::TableName name = TableOf(call);
  TARN_TRY(name.table, IdFromReference(call, body, "routineReference", "routineId"));
  TARN_CHECK(call.services.access.Check(call.caller, "bigquery.routines.create",
                                        name.parent().Resource()));
  return StoreRoutine(call, name, std::move(body), catalog::IfExists::kFail);
}

Result<Response> UpdateRoutine(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  TARN_TRY(const auto current, call.services.catalog.GetRoutine(call.caller, TableOf(call)));
  TARN_CHECK(catalog::CheckEtag(*current, call.ExpectedEtag()));
  return StoreRoutine(call, TableOf(call), std::move(body), catalog::IfExists::kReplace);
}

Result<Response> GetRoutine(Call& call) {
  TARN_TRY(const auto routine, call.services.catalog.GetRoutine(call.caller, TableOf(call)));
  return JsonResponse(Masked(call, *routine, ""));
}

Result<Response> ListRoutines(Call& call) {
  constexpr std::string_view kByType = "routineType:";
  const std::string filter = call.Parameter("filter");
  if (!filter.empty() && !filter.starts_with(kByType)) {
    return Invalid("Invalid filter: {} is not routineType:TYPE", filter);
  }
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page,
           call.services.catalog.ListRoutines(call.caller, DatasetOf(call), request));
  JsonArray items;
  for (const catalog::ResourcePtr& routine : page.items) {
    const std::string_view type = StringAt(routine->document, "routineType");
    if (filter.empty() || filter.substr(kByType.size()) == type) {
      items.emplace_back(Masked(call, *routine, kListedMembers));
    }
  }
  return JsonResponse(ListJson("", "routines", std::move(items), page.next_token));
}

Result<Response> DeleteRoutine(Call& call) {
  TARN_CHECK(call.services.catalog.DeleteRoutine(call.caller, TableOf(call)));
  return NoContent();
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/datasets/{dataset}/routines", &InsertRoutine},
    {"GET", "/projects/{project}/datasets/{dataset}/routines", &ListRoutines},
    {"GET", "/projects/{project}/datasets/{dataset}/routines/{table}", &GetRoutine},
    {"PUT", "/projects/{project}/datasets/{dataset}/routines/{table}", &UpdateRoutine},
    {"DELETE", "/projects/{project}/datasets/{dataset}/routines/{table}", &DeleteRoutine},
};

}  // namespace

std::span<const Route> RoutineRoutes() { return kRoutes; }

}  // namespace tarn::api::bigquery
