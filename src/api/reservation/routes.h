// The BigQuery Reservation API.
#pragma once

#include "api/router.h"

namespace tarn::api::reservation {

void AddRoutes(Router& router);

}  // namespace tarn::api::reservation
