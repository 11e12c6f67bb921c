// The program that a job or a batch runs.
#pragma once

#include <optional>
#include <vector>

#include "catalog/buckets.h"
#include "services/dataproc/spark_settings.h"

namespace tarn::services::dataproc {

struct WorkloadFile {
  // What `spark-submit` is given: a `file:` URI, or the name of the object's copy.
  std::string argument;
  std::optional<catalog::ObjectName> object;
  std::string copy;  // its name in the driver's folder
};

struct Workload {
  // These check the `pysparkJob` or `sparkJob` of a Job, and the like of a Batch.
  static Result<Workload> OfJob(const JsonObject& job);
  static Result<Workload> OfBatch(const JsonObject& batch);

  std::vector<WorkloadFile> files;
  std::vector<std::string> arguments;  // of `spark-submit`
  Properties properties;
  Properties log_levels;
};

}  // namespace tarn::services::dataproc
