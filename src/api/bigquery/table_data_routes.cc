#include "api/bigquery/cursors.h"
#include "api/bigquery/routes.h"
#include "api/bigquery/row_pages.h"
#include "jobs/streaming/insert_all.h"

namespace tarn::api::bigquery {
namespace {

// Later pages come from the rows that the first page saw, so none is missed or repeated.
Result<Response> ListRows(Call& call) {
  const catalog::TableName table = TableOf(call);
  TARN_TRY(PageOptions options, PageOptionsOf(call));
  TARN_TRY(jobs::RowsPtr rows, jobs::ReadTable(call.services, call.caller, table));
  if (!options.cursor.empty()) {
    const auto cursor = call.backend.cursors.Find(options.cursor);
    if (cursor == nullptr || cursor->member != call.caller.member || cursor->table != table) {
      return Invalid("The paging token has expired: read the table again from its first page");
    }
    rows = cursor->rows;
  }
  TARN_TRY(options.fields, FieldSelection::Parse(rows->schema(), call.Parameter("selectedFields")));
  const auto remember = [&](PageOptions& next) {
    if (!next.cursor.empty()) return;
    next.cursor =
        call.backend.cursors.Add(std::make_shared<const Cursor>(call.caller.member, table, rows));
  };
  return PageResponse({{"kind", "bigquery#tableDataList"}}, *rows, std::move(options), remember);
}

Result<Response> InsertRows(Call& call) {
  constexpr size_t kMaxBodyBytes = size_t{10} << 20;
  TARN_TRY(http::Body * body, call.Body());
  TARN_TRY(std::string text, body->ReadAll(kMaxBodyBytes));
  TARN_TRY(const std::vector<jobs::InsertError> errors,
           jobs::InsertAll(call.services, call.backend.insert_ids, call.caller, TableOf(call),
                           std::move(text)));
  JsonArray items;
  for (const jobs::InsertError& error : errors) {
    JsonObject item{{"index", error.index}};
    item["errors"].emplace_array().emplace_back(JsonObject{{"reason", Describe(error.reason).name},
                                                           {"location", error.location},
                                                           {"debugInfo", ""},
                                                           {"message", error.message}});
    items.emplace_back(std::move(item));
  }
  return JsonResponse(
      ListJson("bigquery#tableDataInsertAllResponse", "insertErrors", std::move(items), ""));
}

constexpr Route kRoutes[] = {
    {"POST", "/projects/{project}/datasets/{dataset}/tables/{table}/insertAll", &InsertRows},
    {"GET", "/projects/{project}/datasets/{dataset}/tables/{table}/data", &ListRows},
};

}  // namespace

std::span<const Route> TableDataRoutes() { return kRoutes; }

}  // namespace tarn::api::bigquery
