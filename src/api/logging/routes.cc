#include "api/logging/routes.h"

#include "api/logging/lists.h"
#include "api/resource_routes.h"
#include "catalog/catalog.h"
#include "services/logging/log_store.h"
#include "services/logging/router.h"

namespace tarn::api::logging {
namespace {

namespace logs = services::logging;
using catalog::ResourcePtr;

// ---- Entries ----

Result<Response> WriteEntries(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  // A project exists once the owner names it.
  TARN_TRY(std::vector<const JsonObject*> naming, GetObjects(body, "entries"));
  naming.push_back(&body);
  for (const JsonObject* item : naming) {
    const std::vector<std::string_view> parts = Split(logs::ContainerOfEntry(*item), '/');
    if (call.caller.is_owner() && parts.size() == 2 && parts[0] == "projects") {
      TARN_CHECK(call.services.catalog.GetProject(call.caller, std::string(parts[1])));
    }
  }
  TARN_CHECK(logs::Write(call.services, call.caller, body));
  return JsonResponse({});
}

Result<Response> ListEntries(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(
      RefuseUnknown(body, "request", "resourceNames projectIds filter orderBy pageSize pageToken"));
  logs::LogQuery query;
  TARN_TRY(query.containers, GetStrings(body, "resourceNames"));
  TARN_TRY(const std::vector<std::string> projects, GetStrings(body, "projectIds"));
  for (const std::string& project : projects)
    query.containers.push_back(catalog::ProjectResource(project));
  if (query.containers.empty())
    return Invalid("resourceNames must name a project, a folder or the organization");
  TARN_TRY(const std::string filter, GetString(body, "filter"));
  TARN_TRY(query.filter, logs::ParseLogFilter(filter));
  TARN_TRY(const std::string order, GetString(body, "orderBy"));
  query.newest_first = order == "timestamp desc";
  if (!query.newest_first && !order.empty() && order != "timestamp asc") {
    return Invalid("orderBy must be \"timestamp asc\" or \"timestamp desc\"");
  }
  TARN_TRY(query.page, PageInBody(body, 50, 1000));
  TARN_TRY(auto page, logs::ListEntries(call.services, call.caller, query));
  JsonArray entries(std::move_iterator(page.items.begin()), std::move_iterator(page.items.end()));
  return JsonResponse(ListJson("", "entries", std::move(entries), page.next_token));
}

Result<Response> ListLogs(Call& call) {
  TARN_TRY(const std::string container, NameUpTo(call, 2));
  TARN_TRY(const std::vector<std::string> names,
           logs::ListLogs(call.services, call.caller, container));
  return JsonResponse(ListJson("", "logNames", JsonArray(names.begin(), names.end()), ""));
}

// Clients escape the id's slashes once or twice.
Result<Response> DeleteLog(Call& call) {
  const std::string container =
      Format("{}/{}", Split(call.request.path, '/')[2], call.Argument("container"));
  TARN_TRY(const std::string id, http::PercentDecode(call.Argument("log")));
  TARN_CHECK(logs::DeleteLog(call.services, call.caller,
                             Format("{}/logs/{}", container, http::PercentEncode(id))));
  return JsonResponse({});
}

// ---- Sinks, whose `name` is only their id ----

JsonObject SinkJson(const catalog::Resource& sink) {
  JsonObject json = ResourceJson(sink);
  json.erase("etag");
  json["name"] = sink.id();
  json["resourceName"] = sink.name;
  return json;
}

Result<JsonObject> SinkInBody(Call& call) {
  if (!call.Parameter("customWriterIdentity").empty())
    return NotImplemented("customWriterIdentity");
  return call.BodyJson();
}

Result<Response> CreateSink(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(const JsonObject body, SinkInBody(call));
  TARN_TRY(const ResourcePtr sink, RegistryOf(call).Create(call.caller, logs::kSinkKind, collection,
                                                           StringAt(body, "name"), body));
  return JsonResponse(SinkJson(*sink));
}

Result<Response> GetSink(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const ResourcePtr sink, RegistryOf(call).Get(call.caller, logs::kSinkKind, name));
  return JsonResponse(SinkJson(*sink));
}

Result<Response> ListSinks(Call& call) {
  if (const std::string filter = call.Parameter("filter");
      !filter.empty() && filter != "in_scope(\"DEFAULT\")") {
    return NotImplemented("filters on a list of sinks");
  }
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page,
           RegistryOf(call).List(call.caller, logs::kSinkKind, collection, request));
  JsonArray sinks;
  for (const ResourcePtr& sink : page.items) sinks.emplace_back(SinkJson(*sink));
  return JsonResponse(ListJson("", "sinks", std::move(sinks), page.next_token));
}

Result<Response> UpdateSink(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, SinkInBody(call));
  const std::string mask = call.Parameter("updateMask");
  TARN_TRY(
      const ResourcePtr sink,
      RegistryOf(call).Update(call.caller, logs::kSinkKind, name, [&](catalog::Resource& resource) {
        ApplyMask(resource.document, body,
                  mask.empty() ? "destination,filter,includeChildren" : mask);
        return Ok();
      }));
  return JsonResponse(SinkJson(*sink));
}

const ResourceStyle kSinks{logs::kSinkKind, "sinks"};

// ---- The two log buckets that each container has ----

JsonObject BucketJson(const Call& call, const std::string& collection, std::string_view id) {
  const std::string name = Format("{}/{}", collection, id);
  const ResourcePtr stored = call.services.resources.Get(name);
  const bool required = id == "_Required";
  JsonObject json = stored ? stored->document
                           : JsonObject{{"retentionDays", required ? logs::kRequiredRetentionDays
                                                                   : logs::kDefaultRetentionDays}};
  json["name"] = name;
  json["lifecycleState"] = "ACTIVE";
  if (required) json["locked"] = true;
  return json;
}

// "CONTAINER/locations/global/buckets", if the caller may use it so.
Result<std::string> ReachBuckets(Call& call, std::string_view verb) {
  TARN_TRY(const std::string container, NameUpTo(call, 2));
  TARN_CHECK(
      call.services.access.Check(call.caller, Format("logging.buckets.{}", verb), container));
  const std::string location = call.Argument("location");
  const std::string id = call.Argument("id");
  if ((location != "global" && location != "-") ||
      (!id.empty() && id != "_Default" && id != "_Required")) {
    return MakeError(Reason::kNotFound,
                     "Not found: Tarn has only the global log buckets _Default and _Required");
  }
  return container + "/locations/global/buckets";
}

Result<Response> ListBuckets(Call& call) {
  TARN_TRY(const std::string collection, ReachBuckets(call, "list"));
  return JsonResponse(ListJson(
      "", "buckets",
      {BucketJson(call, collection, "_Default"), BucketJson(call, collection, "_Required")}, ""));
}

Result<Response> GetBucket(Call& call) {
  TARN_TRY(const std::string collection, ReachBuckets(call, "get"));
  return JsonResponse(BucketJson(call, collection, call.Argument("id")));
}

Result<Response> UpdateBucket(Call& call) {
  TARN_TRY(const std::string collection, ReachBuckets(call, "update"));
  if (call.Argument("id") == "_Required") return Invalid("The _Required log bucket is locked");
  TARN_TRY(const JsonObject body, call.BodyJson());
  const auto edit = [&](catalog::Resource& bucket) {
    ApplyMask(bucket.document, body, call.Parameter("updateMask"));
    return Ok();
  };
  Result<ResourcePtr> stored =
      RegistryOf(call).Update(call.caller, logs::kLogBucketKind, collection + "/_Default", edit);
  if (stored.Is(Reason::kNotFound)) {
    catalog::Resource fresh;
    TARN_CHECK(edit(fresh));
    stored = RegistryOf(call).Create(call.caller, logs::kLogBucketKind, collection, "_Default",
                                     std::move(fresh.document));
  }
  TARN_CHECK(stored);
  return JsonResponse(BucketJson(call, collection, "_Default"));
}

constexpr Route kEntryRoutes[] = {
    {"POST", "/v2/entries:write", &WriteEntries},
    {"POST", "/v2/entries:list", &ListEntries},
};

constexpr Route kContainerRoutes[] = {
    {"GET", "/logs", &ListLogs},
    {"DELETE", "/logs/{log*}", &DeleteLog},
    {"POST", "/sinks", &CreateSink},
    {"GET", "/sinks", &ListSinks},
    {"GET", "/sinks/{id}", &GetSink},
    {"PATCH", "/sinks/{id}", &UpdateSink},
    {"PUT", "/sinks/{id}", &UpdateSink},
    {"DELETE", "/sinks/{id}", &Styled<DeleteResource, kSinks>},
    {"GET", "/locations/{location}/buckets", &ListBuckets},
    {"GET", "/locations/{location}/buckets/{id}", &GetBucket},
    {"PATCH", "/locations/{location}/buckets/{id}", &UpdateBucket},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("", kEntryRoutes, &PromptErrorResponse);
  for (const char* container :
       {"/v2/projects/{container}", "/v2/folders/{container}", "/v2/organizations/{container}"}) {
    router.Add(container, kContainerRoutes, &PromptErrorResponse);
  }
}

}  // namespace tarn::api::logging
