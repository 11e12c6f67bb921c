// Storage Transfer jobs from one bucket to another.
#pragma once

#include "services/transfer/scheduler.h"

namespace tarn::services::transfer {

inline constexpr std::string_view kTransferJobs = "transferJobs/";

// Checks a TransferJob that is being made or changed, and sets who it runs as.
Status CompleteBucketTransfer(jobs::Services& services, const catalog::Caller& caller,
                              catalog::Resource& job, const catalog::Resource* previous);
// The first time at or after `from` that the job is to run.
std::optional<Micros> NextBucketTransfer(const catalog::Resource& job, Micros from);
Status RunBucketTransfer(Run& run);

}  // namespace tarn::services::transfer
