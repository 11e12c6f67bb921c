// Everything that a server offers: each service's routes, and what must run from the start.
#pragma once

#include "api/router.h"

namespace tarn::api {

void AddAllRoutes(Router& router);
void StartServices(services::Background& background);
void WarnServicesOfShutdown(services::Background& background);

}  // namespace tarn::api
