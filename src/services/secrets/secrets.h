// Secret Manager. A version's bytes are sealed with a key in the data directory, and kept in the
// part of its resource that is never shown and never enters the history.
#pragma once

#include <string>
#include <string_view>

#include "catalog/registry.h"
#include "jobs/services.h"

namespace tarn::services::secrets {

extern const catalog::Kind kSecretKind;   // "projects/P/secrets/ID"
extern const catalog::Kind kVersionKind;  // "projects/P/secrets/ID/versions/N"

struct SecretValue {
  std::string version;  // its resource name, with the number
  std::string data;
};

// Each checks its caller's access, and each change is durable. A version's name may end in its
// number, `latest` or one of the secret's aliases.

// With `checksummed`, the caller has verified the bytes against the client's checksum.
Result<catalog::ResourcePtr> AddVersion(jobs::Services& services, const catalog::Caller& caller,
                                        const std::string& secret, std::string_view data,
                                        bool checksummed);
Result<catalog::ResourcePtr> GetVersion(jobs::Services& services, const catalog::Caller& caller,
                                        std::string_view name);
// Fails unless the version is enabled.
Result<SecretValue> AccessVersion(jobs::Services& services, const catalog::Caller& caller,
                                  std::string_view name);
// `verb` is "enable", "disable" or "destroy", which erases the bytes for good.
Result<catalog::ResourcePtr> ChangeVersion(jobs::Services& services, const catalog::Caller& caller,
                                           std::string_view name, std::string_view verb,
                                           std::string_view etag);

}  // namespace tarn::services::secrets
