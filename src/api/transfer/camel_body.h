// bq sends these APIs' members with underscores, which Google's servers take as well.
#pragma once

#include "api/call.h"

namespace tarn::api {

// The request's body with its members in camel case, but for the user's own keys in `params` and
// `labels`.
Result<JsonObject> CamelBody(Call& call);

}  // namespace tarn::api
