// The BigQuery Data Transfer and Storage Transfer APIs.
#pragma once

#include "api/router.h"

namespace tarn::api::transfer {

void AddRoutes(Router& router);
// The part of those that is Storage Transfer.
void AddStorageTransferRoutes(Router& router);

}  // namespace tarn::api::transfer
