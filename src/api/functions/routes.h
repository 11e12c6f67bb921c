// The Cloud Functions API v2, the URLs of HTTP functions, and the parts of Cloud Run's and Cloud
// Build's APIs that `gcloud functions` calls.
#pragma once

#include "api/router.h"

namespace tarn::services {
class Functions;
}

namespace tarn::api::functions {

void AddRoutes(Router& router);

services::Functions& FunctionsOf(const Call& call);

// In invoke.cc.
void AddInvocationRoutes(Router& router);
// The URL of the function with this resource name, for a client that reached the server so.
std::string FunctionUrl(const Call& call, std::string_view name);

}  // namespace tarn::api::functions
