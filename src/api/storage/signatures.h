// Signed URLs and signed requests of the XML API: version 4, with a service account's key or an
// HMAC key, under Google's names or S3's; and version 2 URLs.
#pragma once

#include <memory>

#include "api/http/message.h"
#include "catalog/access.h"

namespace tarn::api::gcs {

// True if the request offers a signature, valid or not.
bool IsSigned(const http::Request& request);

// The service account that signed it. Takes the signature's own parameters out of the request.
Result<catalog::Caller> IdentifySigner(const catalog::ResourceStore& resources,
                                       http::Request& request);

// The request's body, failing at its end unless it has the SHA-256 that a header declares; nullptr
// if none does.
std::unique_ptr<http::Body> CheckedBody(const http::Request& request);

}  // namespace tarn::api::gcs
