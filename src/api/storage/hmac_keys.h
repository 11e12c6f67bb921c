// HMAC keys, with which tools made for S3 sign requests to the XML API as a service account.
#pragma once

#include <optional>
#include <string>

#include "catalog/resource_store.h"

namespace tarn::api::gcs {

struct HmacKey {
  std::string email;
  std::string secret;
};

// Nothing unless the key is active and its account enabled.
std::optional<HmacKey> FindHmacKey(const catalog::ResourceStore& resources,
                                   std::string_view access_id);

}  // namespace tarn::api::gcs
