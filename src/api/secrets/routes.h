// Secret Manager's API.
#pragma once

#include "api/router.h"

namespace tarn::api::secrets {

void AddRoutes(Router& router);

}  // namespace tarn::api::secrets
