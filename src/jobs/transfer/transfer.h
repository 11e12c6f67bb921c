// Rows in and out of files: load and extract jobs, and external tables.
#pragma once

#include <memory>

#include "base/file_system.h"
#include "catalog/table.h"
#include "jobs/context.h"
#include "sql/statement.h"

namespace tarn::jobs {

// `load` is a JobConfigurationLoad; `upload`, if given, stands in for its `sourceUris`.
Result<Outcome> RunLoad(Context& context, const JsonObject& load, const ReadableFilePtr& upload);
// `extract` is a JobConfigurationExtract.
Result<Outcome> RunExtract(Context& context, const JsonObject& extract);
// EXPORT DATA, with its OPTIONS by lower-case name.
Result<Outcome> RunExport(Context& context, const std::map<std::string, Value>& options,
                          const sql::Query& query);

// Checks a draft's `externalDataConfiguration`, and detects its schema and hive keys if need be.
Status CompleteExternalDraft(Context& context, catalog::TableDraft& draft);
// An external table over the files that now match, one shard for each.
Result<std::shared_ptr<plan::ScanTable>> OpenExternalTable(Context& context,
                                                           const catalog::Table& table);

}  // namespace tarn::jobs
