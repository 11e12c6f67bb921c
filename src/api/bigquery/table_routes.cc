#include "api/bigquery/field_selection.h"
#include "api/bigquery/routes.h"
#include "catalog/catalog.h"
#include "jobs/ddl/definitions.h"
#include "jobs/rows.h"
#include "values/schema_json.h"

namespace tarn::api::bigquery {
namespace {

using catalog::Table;

JsonObject TableJson(const Call& call, const Table& table) {
  JsonObject json = catalog::ToJson(table);
  json["selfLink"] = SelfLink(call, table.name.Resource());
  return json;
}

Result<Response> InsertTable(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  catalog::TableName name = TableOf(call);
  TARN_TRY(name.table, IdFromReference(call, body, "tableReference", "tableId"));
  TARN_TRY(catalog::TableDraft draft, catalog::DraftFromJson(std::move(body)));
  TARN_CHECK(
      call.services.access.Check(call.caller, "bigquery.tables.create", name.parent().Resource()));
  TARN_CHECK(jobs::CompleteDraft(call.services, call.caller, name, draft));
  TARN_TRY(const Table table,
           call.services.catalog.CreateTable(call.caller, name, std::move(draft)));
  return JsonResponse(TableJson(call, table));
}

Result<Response> GetTable(Call& call) {
  const catalog::TableName name = TableOf(call);
  TARN_TRY(JsonObject json, jobs::DescribeTable(call.services, call.caller, name));
  json["selfLink"] = SelfLink(call, name.Resource());
  if (const std::string wanted = call.Parameter("selectedFields"); !wanted.empty()) {
    TARN_TRY(const Schema schema, SchemaFromJson(ObjectAt(json, "schema")));
    TARN_TRY(const FieldSelection selection, FieldSelection::Parse(schema, wanted));
    json["schema"] = SchemaToJson(selection.Apply(schema));
  }
  return JsonResponse(json);
}

Result<Response> ListTables(Call& call) {
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page,
           call.services.catalog.ListTables(call.caller, DatasetOf(call), request));
  JsonArray items;
  for (const Table& table : page.items) {
    JsonObject item = PickMembers(table.definition->document,
                                  "friendlyName labels timePartitioning rangePartitioning "
                                  "clustering requirePartitionFilter expirationTime");
    item["kind"] = "bigquery#table";
    item["id"] = table.name.ToString();
    item["tableReference"] = catalog::ToJson(table.name);
    item["type"] = catalog::KindName(table.definition->kind);
    item["creationTime"] = JsonInteger(table.resource->created / kMillisecond);
    if (table.definition->kind == catalog::TableKind::kView) {
      MutableObject(item, "view")["useLegacySql"] = false;
    }
    items.emplace_back(std::move(item));
  }
  JsonObject list = ListJson("bigquery#tableList", "tables", std::move(items), page.next_token);
  if (request.token.empty() && page.next_token.empty()) list["totalItems"] = page.items.size();
  return JsonResponse(list);
}

// PATCH merges `body` in, and PUT replaces the settings with it. Both keep an unmentioned schema.
Status ApplyUpdate(Call& call, const JsonObject& body, catalog::TableDraft& draft) {
  JsonObject document = draft.document;
  TARN_CHECK(call.EditWith(body)(document));
  // The flag has two homes, and the one that the request sets wins.
  const JsonObject& partitioning = ObjectAt(body, "timePartitioning");
  if (Find(partitioning, "requirePartitionFilter") != nullptr &&
      Find(body, "requirePartitionFilter") == nullptr) {
    document.erase("requirePartitionFilter");
  }
  TARN_TRY(catalog::TableDraft next, catalog::DraftFromJson(std::move(document)));
  TARN_TRY(const bool detect, call.FlagParameter("autodetect_schema"));
  const bool is_view = draft.document.contains("view");
  const bool is_external = draft.document.contains("externalDataConfiguration");
  const bool gives_schema = !next.schema.empty();
  const bool new_query = StringAt(ObjectAt(next.document, "view"), "query") !=
                         StringAt(ObjectAt(draft.document, "view"), "query");
  if (gives_schema && !is_view && !is_external) {
    TARN_TRY(next.schema, catalog::EvolveSchema(draft.schema, std::move(next.schema)));
  } else if (!gives_schema && !new_query && !(detect && is_external)) {
    next.schema = draft.schema;
  }
  draft = std::move(next);
  // A view whose tables are gone can still be described and labelled.
  if (!gives_schema && !new_query && !is_external) return Ok();
  return jobs::CompleteDraft(call.services, call.caller, TableOf(call), draft);
}

Result<Response> UpdateTable(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  const auto edit = [&](catalog::TableDraft& draft) { return ApplyUpdate(call, body, draft); };
  TARN_TRY(const Table table, call.services.catalog.UpdateTable(call.caller, TableOf(call),
                                                                call.ExpectedEtag(), edit));
  return JsonResponse(TableJson(call, table));
}

Result<Response> DeleteTable(Call& call) {
  TARN_CHECK(jobs::DeleteTableOrPartition(call.services, call.caller, TableOf(call)));
  return NoContent();
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/datasets/{dataset}/tables", &InsertTable},
    {"GET", "/projects/{project}/datasets/{dataset}/tables", &ListTables},
    {"GET", "/projects/{project}/datasets/{dataset}/tables/{table}", &GetTable},
    {"PATCH", "/projects/{project}/datasets/{dataset}/tables/{table}", &UpdateTable},
    {"PUT", "/projects/{project}/datasets/{dataset}/tables/{table}", &UpdateTable},
    {"DELETE", "/projects/{project}/datasets/{dataset}/tables/{table}", &DeleteTable},
};

}  // namespace

std::span<const Route> TableRoutes() { return kRoutes; }

}  // namespace tarn::api::bigquery
