// Jobs on a cluster. A cluster's record lists its unfinished jobs, in the order that they came.
#pragma once

#include "services/dataproc/records.h"
#include "services/dataproc/spark_cluster.h"

namespace tarn::services::dataproc {

inline constexpr std::string_view kActiveJobStates = "PENDING RUNNING CANCEL_PENDING";

// Each checks its caller's access. `collection` is "projects/P/regions/R/jobs", and `request` a
// SubmitJobRequest. With `as_operation`, the job has an operation that ends when it does.
Result<ResourcePtr> SubmitJob(Records& records, const Caller& caller, const std::string& collection,
                              const JsonObject& request, bool as_operation);
Result<ResourcePtr> CancelJob(Records& records, const Caller& caller, const std::string& name);
Result<ResourcePtr> RelabelJob(Records& records, const Caller& caller, const std::string& name,
                               const JsonObject& job);
Status DeleteJob(Records& records, const Caller& caller, const std::string& name);

// For the task of its cluster.
std::vector<ResourcePtr> UnfinishedJobs(const Records& records, const Resource& cluster);
// Runs a pending job. It is left unfinished if it is cancelled.
void RunJob(Records& records, const SparkCluster& spark, const Resource& job,
            const std::atomic<bool>& cancelled);
// Ends a job whose driver is not running. One that a user has cancelled ends as cancelled.
Status FinishJob(Records& records, const Resource& job, const Status& outcome);

}  // namespace tarn::services::dataproc
