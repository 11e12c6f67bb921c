// The part of the Dataform API that saved queries need.
#pragma once

#include "api/router.h"

namespace tarn::api::saved_queries {

void AddRoutes(Router& router);

}  // namespace tarn::api::saved_queries
