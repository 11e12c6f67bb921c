// Data Catalog's search, entries, tag templates and tags.
#pragma once

#include "api/router.h"

namespace tarn::api::datacatalog {

void AddRoutes(Router& router);

}  // namespace tarn::api::datacatalog
