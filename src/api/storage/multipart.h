// The XML API's multipart uploads: the requests that have `?uploads` or `?uploadId`.
#pragma once

#include "api/call.h"

namespace tarn::api::gcs {

bool IsMultipart(const Call& call);
Result<Response> HandleMultipart(Call& call);

}  // namespace tarn::api::gcs
