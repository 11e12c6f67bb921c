// Who is calling. docs/security.md gives the rules.
#pragma once

#include <string>
#include <string_view>

#include "api/auth/tokens.h"
#include "api/http/message.h"
#include "catalog/access.h"

namespace tarn::api {

// An endpoint bound to a member is the server's URL, then this, then a token of that member.
inline constexpr std::string_view kBoundEndpointPrefix = "/t/";

// Every request that Tarn itself sends must carry this header, so that one aimed back at the
// server is not taken for the owner's.
inline constexpr std::string_view kOutgoingCallHeader = "X-Tarn-Outgoing";

// Removes a bound endpoint's prefix from `path` and returns its token, if it has one.
std::optional<std::string> TakeEndpointToken(std::string& path);

// `anonymous` is the `--anonymous` flag.
Result<catalog::Caller> Identify(const http::Request& request,
                                 const std::optional<std::string>& endpoint_token,
                                 const Tokens& tokens, bool anonymous);

}  // namespace tarn::api
