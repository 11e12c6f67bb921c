// Materialized views. Reading one expands its query like any view's, so it always equals its base
// tables. What makes it quick is the rewrite: an aggregation that a view holds is answered from the
// view's stored partial aggregates, one set for each segment of the base table, merged with those
// of the segments that have changed since.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"
#include "sql/tree.h"

namespace tarn::jobs {

// Refuses a definition that BigQuery would, and fills in the draft's schema.
Status CompleteMaterializedView(Context& context, const catalog::TableName& name,
                                catalog::TableDraft& draft);

// Aggregates the base table's new and changed segments.
Result<Outcome> RefreshMaterializedView(Context& context, const catalog::TableName& name);

// Refreshes the views whose time has come, and those over `compacted` tables that were up to date.
Status RefreshDueViews(Services& services, const std::set<std::string>& compacted);

// `relation` reading from views where it can; the same pointer if it cannot. The result has lost
// its tables' required filters and column rules, so those must be checked on `relation`. `report`
// gets the API's MaterializedView entry for each view that was considered.
Result<sql::RelationPtr> UseMaterializedViews(Context& context, const sql::RelationPtr& relation,
                                              JsonArray& report);

}  // namespace tarn::jobs
