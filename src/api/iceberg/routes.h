// A read-only Iceberg REST catalogue, and its files through Cloud Storage's JSON API.
#pragma once

#include "api/router.h"

namespace tarn::api::iceberg {

// Call it before adding Cloud Storage's own routes.
void AddRoutes(Router& router);

}  // namespace tarn::api::iceberg
