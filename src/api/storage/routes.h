// Cloud Storage's JSON and XML APIs.
#pragma once

#include <span>

#include "api/router.h"

namespace tarn::api::gcs {

void AddRoutes(Router& router);

// For the files of this folder. The JSON API's paths start at `/b` or `/projects`.
std::span<const Route> BucketRoutes();
std::span<const Route> HmacKeyRoutes();
std::span<const Route> ObjectRoutes();
std::span<const Route> ObjectUploadRoutes();
std::span<const Route> DownloadRoutes();
void AddXmlRoutes(Router& router);

}  // namespace tarn::api::gcs
