// Cloud Asset Inventory's API.
#pragma once

#include "api/router.h"

namespace tarn::api::assets {

// Add them before those of projects and the organization, whose `{id}` would take `id:verb`.
void AddRoutes(Router& router);

}  // namespace tarn::api::assets
