// A bucket's `cors` rules, by which browsers let pages of other origins use its XML API.
#pragma once

#include "api/call.h"

namespace tarn::api::gcs {

// Adds what the first rule for the request's origin and method allows, if there is one.
void AddCorsHeaders(const Call& call, Response& response);
// The answer to OPTIONS.
Result<Response> AnswerPreflight(Call& call);

}  // namespace tarn::api::gcs
