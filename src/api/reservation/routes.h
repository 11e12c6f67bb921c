// The BigQuery Reservation API.
#pragma once

#include "api/router.h"

namespace tarn::api::reservation {

void AddRoutes(Router& router);
// The Recommender API, for slots. AddRoutes adds these too.
void AddRecommenderRoutes(Router& router);

}  // namespace tarn::api::reservation
