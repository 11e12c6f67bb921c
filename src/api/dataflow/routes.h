// The Dataflow API v1b3, and the route by which `tarn beam run` starts a job.
#pragma once

#include "api/router.h"

namespace tarn::api::dataflow {

void AddRoutes(Router& router);

}  // namespace tarn::api::dataflow
