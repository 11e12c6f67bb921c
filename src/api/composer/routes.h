// The Cloud Composer API v1.
#pragma once

#include "api/router.h"

namespace tarn::api::composer {

void AddRoutes(Router& router);

}  // namespace tarn::api::composer
