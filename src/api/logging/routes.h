// Cloud Logging's API.
#pragma once

#include "api/router.h"

namespace tarn::api::logging {

void AddRoutes(Router& router);

// Call it after each route has run. It leaves a Data Access entry for tabledata.list and, where a
// policy asks, for a call to Cloud Storage.
void NoteAccess(const Call& call, const Status& outcome);

}  // namespace tarn::api::logging
