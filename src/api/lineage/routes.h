// The Data Lineage API.
#pragma once

#include "api/router.h"

namespace tarn::api::lineage {

void AddRoutes(Router& router);

}  // namespace tarn::api::lineage
