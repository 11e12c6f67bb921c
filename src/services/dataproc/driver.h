// Running a workload's driver.
#pragma once

#include "services/dataproc/spark_cluster.h"
#include "services/dataproc/workload.h"

namespace tarn::services::dataproc {

struct DriverRun {
  Workload workload;
  std::string account;     // as which its files are read
  std::string output_uri;  // see DriverOutput; it is left open
  ProcessLog::Source log;
};

// Copies its files and runs it to its end. The outcome is `stopped` if it is cancelled.
Status RunDriver(jobs::Services& services, const SparkCluster& spark, const DriverRun& run,
                 const std::atomic<bool>& cancelled);

// A log that takes all three kinds of line, of a monitored resource of type `type`.
ProcessLog::Source DataprocLog(const std::string& project, const std::string& log,
                               std::string_view type, JsonObject labels);

}  // namespace tarn::services::dataproc
