// The routes around BigQuery and Cloud Storage: Tarn's own, and those that gcloud calls on its way.
#pragma once

#include "api/router.h"

namespace tarn::api::admin {

// /healthz, /metrics, /token and the test clock.
void AddServerRoutes(Router& router);
// Resource Manager's projects, and Service Usage.
void AddProjectRoutes(Router& router);

}  // namespace tarn::api::admin
