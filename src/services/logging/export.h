// Putting JSON rows into a table or an object, for sinks and asset exports.
#pragma once

#include <span>
#include <string>

#include "catalog/buckets.h"
#include "catalog/names.h"
#include "jobs/services.h"

namespace tarn::services {

// `load` holds the rest of a JobConfigurationLoad: the schema, dispositions and partitioning.
// It runs as `caller` but as no job.
Status LoadRows(jobs::Services& services, const catalog::Caller& caller,
                const catalog::TableName& table, std::span<const JsonObject> rows, JsonObject load);

// One row a line. Fails if the object exists.
Status WriteRows(jobs::Services& services, const catalog::Caller& caller,
                 const catalog::ObjectName& object, std::span<const JsonObject> rows);

}  // namespace tarn::services
