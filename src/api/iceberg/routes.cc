#include "api/iceberg/routes.h"

#include "catalog/catalog.h"
#include "jobs/table_reader.h"
#include "services/iceberg/open_tables.h"

namespace tarn::api::iceberg {
namespace {

using services::iceberg::OpenTables;

std::string_view ExceptionName(const Error& error) {
  switch (error.reason) {
    case Reason::kNotFound:
      return error.message.starts_with("Not found: Table") ? "NoSuchTableException"
                                                           : "NoSuchNamespaceException";
    case Reason::kUnauthenticated:
      return "NotAuthorizedException";
    case Reason::kAccessDenied:
      return "ForbiddenException";
    default:
      return Describe(error.reason).http_status < 500 ? "BadRequestException"
                                                      : "ServiceFailureException";
  }
}

Response IcebergError(const Error& error) {
  const int status = Describe(error.reason).http_status;
  JsonObject body;
  body["error"] = {{"message", error.message}, {"type", ExceptionName(error)}, {"code", status}};
  Response response = JsonResponse(body);
  response.status = status;
  return response;
}

bool IsHead(const Call& call) { return call.request.method == "HEAD"; }

catalog::DatasetName DatasetOf(const Call& call) {
  return {call.Argument("project"), call.Argument("dataset")};
}

JsonArray Namespace(std::string_view dataset) { return JsonArray(1, Json(dataset)); }

Result<Response> GetConfig(Call& call) {
  const std::string project = call.Parameter("warehouse");
  if (project.empty()) return Invalid("Set the catalogue's `warehouse` to the id of a project");
  TARN_CHECK(catalog::ValidateProjectId(project));
  JsonObject config;
  config["defaults"] = JsonObject();
  MutableObject(config, "overrides")["prefix"] = project;
  config["endpoints"] = JsonArray{"GET /v1/{prefix}/namespaces",
                                  "GET /v1/{prefix}/namespaces/{namespace}",
                                  "HEAD /v1/{prefix}/namespaces/{namespace}",
                                  "GET /v1/{prefix}/namespaces/{namespace}/tables",
                                  "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
                                  "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}"};
  return JsonResponse(config);
}

Result<Response> ListNamespaces(Call& call) {
  const std::string project = call.Argument("project");
  JsonObject body;
  JsonArray& namespaces = body["namespaces"].emplace_array();
  if (const std::string parent = call.Parameter("parent"); !parent.empty()) {
    TARN_CHECK(call.services.catalog.GetDataset(call.caller, {project, parent}));
    return JsonResponse(body);
  }
  TARN_TRY(const auto datasets, call.services.catalog.ListDatasets(call.caller, project, {}));
  for (const auto& dataset : datasets.items) namespaces.emplace_back(Namespace(dataset->id()));
  return JsonResponse(body);
}

Result<Response> GetNamespace(Call& call) {
  TARN_TRY(const auto dataset, call.services.catalog.GetDataset(call.caller, DatasetOf(call)));
  if (IsHead(call)) return NoContent();
  JsonObject body;
  body["namespace"] = Namespace(dataset->id());
  JsonObject& properties = MutableObject(body, "properties");
  const std::string_view description = StringAt(dataset->document, "description");
  if (!description.empty()) properties["comment"] = description;
  return JsonResponse(body);
}

Result<Response> ListTables(Call& call) {
  TARN_TRY(const auto tables, call.services.catalog.ListTables(call.caller, DatasetOf(call)));
  JsonObject body;
  JsonArray& identifiers = body["identifiers"].emplace_array();
  for (const catalog::Table& table : tables.items) {
    if (!jobs::RequireRows(table).ok()) continue;
    identifiers.emplace_back(
        JsonObject{{"namespace", Namespace(table.name.dataset)}, {"name", table.name.table}});
  }
  return JsonResponse(body);
}

Result<Response> CheckTable(Call& call, const catalog::TableName& name) {
  TARN_TRY(const catalog::Table table, call.services.catalog.GetTable(call.caller, name));
  if (!jobs::RequireRows(table).ok()) return catalog::TableNotFound(name, table.location);
  return NoContent();
}

Result<Response> LoadTable(Call& call) {
  const catalog::TableName name{call.Argument("project"), call.Argument("dataset"),
                                call.Argument("table")};
  if (IsHead(call)) return CheckTable(call, name);
  TARN_TRY(const auto lease, call.backend.background.Get<OpenTables>().Load(call.caller, name));
  JsonObject body;
  body["metadata-location"] = lease.files->metadata_url();
  body["metadata"] = lease.files->metadata();
  body["config"] = {{"gcs.service.host", call.base_url},
                    {"gcs.project-id", name.project},
                    {"gcs.oauth2.token", lease.token},
                    {"gcs.oauth2.token-expires-at", std::to_string(lease.expires / kMillisecond)}};
  Response response = JsonResponse(body);
  response.headers.Add("Cache-Control", "no-store");
  return response;
}

Result<Response> RefuseChange(Call& /*call*/) {
  return Error{Reason::kAccessDenied,
               "Tarn's Iceberg catalogue is read-only. Make changes with SQL or the BigQuery API."};
}

constexpr Route kCatalogRoutes[] = {
    {"GET", "/config", &GetConfig},
    {"GET", "/{project}/namespaces", &ListNamespaces},
    {"GET", "/{project}/namespaces/{dataset}", &GetNamespace},
    {"GET", "/{project}/namespaces/{dataset}/tables", &ListTables},
    {"GET", "/{project}/namespaces/{dataset}/tables/{table}", &LoadTable},
    {"POST", "/{rest*}", &RefuseChange},
    {"DELETE", "/{rest*}", &RefuseChange},
};

}  // namespace

void AddRoutes(Router& router) { router.Add("/iceberg/v1", kCatalogRoutes, &IcebergError); }

}  // namespace tarn::api::iceberg
