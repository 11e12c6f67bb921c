// Dataproc's clusters, jobs, batches, operations and autoscaling policies, and `tarn cluster`.
#pragma once

#include "api/router.h"

namespace tarn::api::dataproc {

void AddRoutes(Router& router);

}  // namespace tarn::api::dataproc
