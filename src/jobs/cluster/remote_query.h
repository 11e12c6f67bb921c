// One query's trip to the cluster: its inputs go out as files, and its rows come back.
#pragma once

#include "engine/spark/lower.h"
#include "jobs/cluster/link.h"
#include "jobs/context.h"

namespace tarn::jobs {

// All the rows of a query that has ended. They wait in a file, so that nothing has been delivered
// if the cluster fails half way.
struct RemoteResult {
  ExportFilePtr file;
  // The sizes of each batch's two Arrow messages, which follow each other in `file`.
  std::vector<std::pair<size_t, size_t>> batches;
  Micros local_cpu_time = 0;

  Status Deliver(std::span<const sql::ColumnDef> columns, const Cancellation& cancellation,
                 const BatchSink& sink) const;
};

// An error may hold Spark's own message, and is not for users.
Result<RemoteResult> RunRemotely(Context& context, ClusterLink& link,
                                 const engine::spark::Query& query);

}  // namespace tarn::jobs
