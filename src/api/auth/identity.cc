#include "api/auth/identity.h"

#include <algorithm>

#include "api/http/peer.h"

namespace tarn::api {
namespace {

// What the request offers as its credential, in whatever form.
std::optional<std::string_view> CredentialOf(const http::Request& request) {
  constexpr std::string_view kBearer = "Bearer ";
  const std::optional<std::string_view> header = request.headers.Find("Authorization");
  if (!header) return request.parameters.Find("access_token");
  return StartsWithIgnoreCase(*header, kBearer) ? TrimSpace(header->substr(kBearer.size()))
                                                : header;
}

bool IsForwarded(const http::Request& request) {
  return std::ranges::any_of(request.headers, [](const http::Fields::Field& header) {
    const std::string& name = header.first;
    return StartsWithIgnoreCase(name, "X-Forwarded-") || EqualsIgnoreCase(name, "Forwarded") ||
           EqualsIgnoreCase(name, "Via") || EqualsIgnoreCase(name, "X-Real-IP") ||
           EqualsIgnoreCase(name, kOutgoingCallHeader);
  });
}

bool IsFromAnotherSite(const http::Request& request) {
  const std::optional<std::string_view> origin = request.headers.Find("Origin");
  const std::optional<std::string_view> site = request.headers.Find("Sec-Fetch-Site");
  return (origin && !EqualsIgnoreCase(*origin, Format("{}://{}", request.scheme, request.host))) ||
         (site && *site != "same-origin" && *site != "none");
}

// Whether a request with no token is the owner's own.
Status CheckLocal(const http::Request& request) {
  const auto refuse = [](std::string_view why) {
    return Unauthenticated(Format("The request has no token and {}", why));
  };
  if (!request.peer->IsOwnUser()) return refuse("is not from the server's own user on loopback");
  if (!http::IsLoopbackHost(http::SplitAuthority(request.host).host)) {
    return refuse("its Host is not a loopback name");
  }
  if (IsForwarded(request)) return refuse("was forwarded");
  if (IsFromAnotherSite(request)) return refuse("comes from another site's page");
  return Ok();
}

}  // namespace

std::optional<std::string> TakeEndpointToken(std::string& path) {
  if (!path.starts_with(kBoundEndpointPrefix)) return std::nullopt;
  const size_t start = kBoundEndpointPrefix.size();
  std::string token = path.substr(start, path.find('/', start) - start);
  path.erase(0, start + token.size());
  if (path.empty()) path = "/";
  return token;
}

Result<catalog::Caller> Identify(const http::Request& request,
                                 const std::optional<std::string>& endpoint_token,
                                 const Tokens& tokens, bool anonymous) {
  catalog::Caller caller = catalog::Caller::Owner();
  caller.address = request.peer->address();
  std::optional<std::string_view> token = CredentialOf(request);
  if (token && anonymous && !Tokens::HasOwnForm(*token)) token.reset();
  if (!token && endpoint_token) token = *endpoint_token;
  if (token) {
    TARN_TRY(Claims claims, tokens.Verify(*token));
    caller.member = std::move(claims.member);
    return caller;
  }
  const Status local = CheckLocal(request);
  if (!anonymous) TARN_CHECK(local);
  caller.anonymous = !local.ok();
  return caller;
}

}  // namespace tarn::api
