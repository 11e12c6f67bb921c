// The data directory's own certificate authority. It can vouch only for loopback names and the
// Storage API's, and its key is thrown away once it has signed for those.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn::api::tls {

// The name that gRPC clients of the Storage API insist on.
inline constexpr std::string_view kStorageApiHost = "bigquerystorage.googleapis.com";

// Paths of PEM files.
struct LocalAuthority {
  std::string certificate;  // for clients to trust
  // Each holds a certificate and its key.
  std::string loopback;
  std::string storage_api;
};

// Makes the files if there are none. Several processes may call it at once.
Result<LocalAuthority> OpenLocalAuthority(const std::string& data_dir);

}  // namespace tarn::api::tls
