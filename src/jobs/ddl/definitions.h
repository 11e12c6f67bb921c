// Checking the SQL inside a resource, for REST and DDL alike.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"

namespace tarn::jobs {

// Analyzes a draft's view query and column defaults, and fills in the schema of a view, or of an
// external table that asks for it to be detected. Call it before a table is created or updated.
Status CompleteDraft(Services& services, const catalog::Caller& caller,
                     const catalog::TableName& name, catalog::TableDraft& draft);

// Checks a Routine resource's body, and fills in a return type that it leaves to be inferred.
Status CompleteRoutine(Services& services, const catalog::Caller& caller,
                       const catalog::TableName& name, JsonObject& routine);

// A stored Routine resource as the analyzer takes it, but for its `environment`.
Result<sql::Routine> RoutineFromJson(Context& context, const catalog::TableName& name,
                                     const JsonObject& routine);

}  // namespace tarn::jobs
