// Cloud Logging's API.
#pragma once

#include "api/router.h"

namespace tarn::api::logging {

void AddRoutes(Router& router);

}  // namespace tarn::api::logging
