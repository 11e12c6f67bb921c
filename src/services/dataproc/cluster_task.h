// The task that keeps one cluster's processes in line with its record.
#pragma once

#include <atomic>

#include "services/dataproc/records.h"

namespace tarn::services::dataproc {

// The folder, in the data directory, that has one for each cluster and batch, named by its UUID.
inline constexpr std::string_view kDataprocFolder = "dataproc";

// Runs the cluster and its jobs until it fails, is to stop or be deleted, or `cancelled` is set.
// If the cluster is still live then, the server is stopping, and its pending jobs are kept.
void RunCluster(Records& records, const Resource& cluster, const std::atomic<bool>& cancelled);

}  // namespace tarn::services::dataproc
