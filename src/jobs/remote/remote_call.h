// Sending rows to a remote function, in BigQuery's format, and reading its replies.
#pragma once

#include "base/cancellation.h"
#include "base/json.h"
#include "jobs/remote/endpoints.h"
#include "values/kernel.h"

namespace tarn::jobs {

// One function, as one job calls it.
struct RemoteTarget {
  const RemoteEndpoints& endpoints;
  const Cancellation& cancellation;
  std::string name;  // the routine's
  catalog::Caller account;
  std::string endpoint;
  JsonObject common;     // the members that every request has
  size_t most_rows = 0;  // in a request; 0 for no limit
};

// Its `bound` is a RemoteTarget. Several requests are under way at once, and each is tried again
// while it fails in a way that may pass.
Result<Column> RemoteKernel(const KernelCall& call);

}  // namespace tarn::jobs
