// Tarn's own API for pipelines.
#pragma once

#include "api/router.h"

namespace tarn::api::pipelines {

void AddRoutes(Router& router);

}  // namespace tarn::api::pipelines
