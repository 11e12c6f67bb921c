// The calls that change a cluster. Each checks its caller's access, and gives its operation.
//
//   CREATING, STARTING, UPDATING → RUNNING or ERROR     by the cluster's task
//   STOPPING → STOPPED; DELETING → gone                 by the cluster's task
//   RUNNING → UPDATING; STOPPED, ERROR → STARTING       by a call
//   any that has a task → STOPPING; any → DELETING      by a call or a deadline
#pragma once

#include "services/dataproc/records.h"

namespace tarn::services::dataproc {

// The states in which a cluster has processes, or soon will.
inline constexpr std::string_view kLiveClusterStates = "CREATING STARTING RUNNING UPDATING";

// `collection` is "projects/P/regions/R/clusters".
Result<ResourcePtr> CreateCluster(Records& records, const Caller& caller,
                                  const std::string& collection, JsonObject document,
                                  std::string_view request_id);
// `edit` may change the labels, the numbers of workers, the policy and the deadlines. Busy workers
// that are to go have `grace` to fall idle.
Result<ResourcePtr> UpdateCluster(Records& records, const Caller& caller, const std::string& name,
                                  const std::function<void(JsonObject&)>& edit, Micros grace);

// These fail if `uuid` is given and is not the cluster's.
Result<ResourcePtr> StartCluster(Records& records, const Caller& caller, const std::string& name,
                                 std::string_view uuid);
Result<ResourcePtr> StopCluster(Records& records, const Caller& caller, const std::string& name,
                                std::string_view uuid);
Result<ResourcePtr> DeleteCluster(Records& records, const Caller& caller, const std::string& name,
                                  std::string_view uuid);

// Begins to delete or stop a cluster whose time has come.
Status ApplyDeadlines(Records& records, const Resource& cluster);

}  // namespace tarn::services::dataproc
