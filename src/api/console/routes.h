// The web console's files, and the few things it needs that Google's APIs do not offer.
#pragma once

#include "api/router.h"

namespace tarn::api::console {

void AddRoutes(Router& router);

}  // namespace tarn::api::console
