// The bucket that holds a workload's uploaded files and its driver's output.
#pragma once

#include "services/dataproc/fields.h"
#include "services/dataproc/records.h"

namespace tarn::services::dataproc {

// `given`, which must exist, or if that is empty the bucket of the project and region of `name`,
// which is made on first use.
Result<std::string> StagingBucket(jobs::Services& services, const Caller& caller, const Name& name,
                                  std::string_view given);

// The folder there, with a final slash, of a job on the cluster, or of the batch, that has `uuid`.
std::string ControlFolder(std::string_view bucket, std::string_view uuid, std::string_view job);

}  // namespace tarn::services::dataproc
