// The part of Cloud Storage's JSON API through which other engines read exported files.
#pragma once

#include "api/router.h"

namespace tarn::api::exports {

void AddRoutes(Router& router);

}  // namespace tarn::api::exports
