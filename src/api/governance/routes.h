// The APIs that govern access: Resource Manager, IAM, groups, policy tags, data policies,
// connections, perimeters and quotas, and the IAM methods of BigQuery and Cloud Storage.
#pragma once

#include "api/router.h"

namespace tarn::api::governance {

void AddRoutes(Router& router);

// A Project as Resource Manager's version 1 gives it.
JsonObject ProjectToJson(const catalog::Resource& project);

void AddHierarchyRoutes(Router& router);
void AddIdentityRoutes(Router& router);

}  // namespace tarn::api::governance
