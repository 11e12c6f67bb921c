#include "api/bigquery/cursors.h"
#include "api/bigquery/routes.h"
#include "api/bigquery/row_pages.h"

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

constexpr Route kRoutes[] = {
    {"GET", "/projects/{project}/datasets/{dataset}/tables/{table}/data", &ListRows},
};

}  // namespace

std::span<const Route> TableDataRoutes() { return kRoutes; }

}  // namespace tarn::api::bigquery
