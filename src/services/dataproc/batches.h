// Batches: workloads that have a Spark to themselves for as long as they run.
#pragma once

#include <atomic>

#include "services/dataproc/records.h"

namespace tarn::services::dataproc {

// Each checks its caller's access. `collection` is "projects/P/locations/R/batches", and an empty
// `id` is made up. Gives the operation, which ends when the batch does.
Result<ResourcePtr> CreateBatch(Records& records, const Caller& caller,
                                const std::string& collection, std::string id, JsonObject document,
                                std::string_view request_id);
Status CancelBatch(Records& records, const Caller& caller, const std::string& name);
Status DeleteBatch(Records& records, const Caller& caller, const std::string& name);

// Begins to cancel a batch that has outlived its `ttl`.
Status ApplyTimeLimit(Records& records, const Resource& batch);
// The task of an unfinished batch. One that an earlier server was running fails.
void RunBatch(Records& records, const Resource& batch, const std::atomic<bool>& cancelled);

}  // namespace tarn::services::dataproc
