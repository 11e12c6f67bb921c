// Service accounts' keys, for tools that insist on a key file. Tarn keeps only the public half.
#pragma once

#include <string>
#include <string_view>

#include "api/router.h"

namespace tarn::api {

void AddKeyRoutes(Router& router);

// True if `signature` is that of `text`, in RSA over SHA-256, by a key of the enabled account.
bool IsSignedByAccount(const catalog::ResourceStore& resources, std::string_view email,
                       std::string_view text, std::string_view signature);

// The member that signed `assertion`, a JWT, with one of its keys; else `kUnauthenticated`.
Result<std::string> VerifyAssertion(const catalog::ResourceStore& resources,
                                    std::string_view assertion);

}  // namespace tarn::api
