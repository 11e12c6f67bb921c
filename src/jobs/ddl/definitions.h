// Checking the SQL inside a resource, for REST and DDL alike.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"

namespace tarn::jobs {

// Analyzes a draft's view query and column defaults, and fills in the schema of a view, or of an
// external table that asks for it to be detected. Call it before a table is created or updated.
Status CompleteDraft(Context& context, const catalog::TableName& name, catalog::TableDraft& draft);
Status CompleteDraft(Services& services, const catalog::Caller& caller,
                     const catalog::TableName& name, catalog::TableDraft& draft);

// Checks a Routine resource and its body, and fills in its language. A return type that it leaves
// out stays out, to be inferred by each query.
Status CompleteRoutine(Context& context, const catalog::TableName& name, JsonObject& routine);
Status CompleteRoutine(Services& services, const catalog::Caller& caller,
                       const catalog::TableName& name, JsonObject& routine);

// A Routine resource as the analyzer takes it, but for its `environment`. A temporary routine's
// name has no dataset. Its JavaScript libraries are read as the context's caller.
Result<sql::Routine> RoutineFromJson(Context& context, const catalog::TableName& name,
                                     const JsonObject& routine);
// As RoutineFromJson, without reading the libraries.
Result<sql::Routine> DescribeRoutine(const catalog::TableName& name, const JsonObject& routine);

}  // namespace tarn::jobs
