// Requests to a function's URL.
#include <algorithm>

#include "api/auth/identity.h"
#include "api/functions/routes.h"
#include "services/functions/functions.h"

namespace tarn::api::functions {
namespace {

constexpr size_t kPrefixSegments = 6;  // with the empty first, the project, location and id
constexpr size_t kMaxBodyBytes = 32 << 20;
constexpr Micros kLongestWait = 2 * kHour;

// Those of one connection, and those that hold or set a credential of Tarn's own origin.
bool PassesThrough(std::string_view header) {
  constexpr std::string_view kKeptBack[] = {
      "authorization",       "connection", "content-length",    "cookie", "expect", "keep-alive",
      "proxy-authorization", "set-cookie", "transfer-encoding", "upgrade"};
  return std::ranges::count(kKeptBack, ToLower(header)) == 0;
}

Result<services::FunctionRequest> Forwarded(Call& call) {
  const http::Request& request = call.request;
  services::FunctionRequest forwarded{.method = request.method, .target = ""};
  const std::vector<std::string_view> segments = Split(request.path, '/');
  for (size_t i = kPrefixSegments; i < segments.size(); ++i)
    forwarded.target.append("/").append(segments[i]);
  if (forwarded.target.empty()) forwarded.target = "/";
  char separator = '?';
  for (const auto& [name, value] : request.parameters) {
    if (name == "access_token" && Tokens::HasOwnForm(value)) continue;
    forwarded.target += Format("{}{}={}", std::exchange(separator, '&'), http::PercentEncode(name),
                               http::PercentEncode(value));
  }
  if (!IsValidUtf8(forwarded.target)) return Invalid("The path is not valid UTF-8");
  for (const auto& header : request.headers) {
    if (PassesThrough(header.first)) forwarded.headers.push_back(header);
  }
  TARN_TRY(forwarded.body, request.body->ReadAll(kMaxBodyBytes));
  return forwarded;
}

Response ToAnswer(services::FunctionResponse result) {
  Response response{.status = result.status, .body = std::move(result.body)};
  for (const auto& [name, value] : result.headers) {
    if (PassesThrough(name)) response.headers.Add(name, value);
  }
  // A page that it serves must not act with the rights of Tarn's origin.
  response.headers.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms");
  return response;
}

// Where the function's thread meets the request that waits for it.
class Rendezvous {
 public:
  void Deliver(Result<services::FunctionResponse> result) {
    std::unique_lock lock(mutex_);
    result_ = std::move(result);
    const std::function<void()> ready = std::exchange(ready_, nullptr);
    lock.unlock();
    if (ready) ready();
  }

  void Subscribe(std::function<void()> ready) {
    std::unique_lock lock(mutex_);
    if (!result_) {
      ready_ = std::move(ready);
      return;
    }
    lock.unlock();
    ready();
  }

  Response Answer() {
    const std::lock_guard lock(mutex_);
    return ToAnswer(services::AsHttp(result_ ? *std::move(result_) : Error{Reason::kTimeout}));
  }

 private:
  std::mutex mutex_;
  std::optional<Result<services::FunctionResponse>> result_;
  std::function<void()> ready_;
};

// A function that `allUsers` may call needs no caller. `--anonymous` does not reach functions.
Result<catalog::Caller> CallerOf(const Call& call, const std::string& function) {
  const size_t bound = call.base_url.find(kBoundEndpointPrefix, std::strlen("https://"));
  std::string endpoint = call.base_url.substr(std::min(bound, call.base_url.size()));
  const auto caller =
      Identify(call.request, TakeEndpointToken(endpoint), call.backend.tokens, false);
  catalog::Caller acting = caller.ok() ? *caller : catalog::Caller();
  const Status allowed = FunctionsOf(call).CheckInvoker(acting, function);
  if (!allowed.ok()) return caller.ok() ? allowed : caller.status();
  return acting;
}

Result<Response> Invoke(Call& call) {
  const std::string function =
      Format("projects/{}/locations/{}/functions/{}", call.Argument("project"),
             call.Argument("location"), call.Argument("id"));
  TARN_TRY(const catalog::Caller caller, CallerOf(call, function));
  TARN_TRY(services::FunctionRequest request, Forwarded(call));
  const auto meeting = std::make_shared<Rendezvous>();
  TARN_CHECK(FunctionsOf(call).Invoke(caller, function, std::move(request), [meeting](auto result) {
    meeting->Deliver(std::move(result));
  }));
  return Response{.deferral = http::Deferral{
                      kLongestWait, [meeting](auto ready) { meeting->Subscribe(std::move(ready)); },
                      [meeting] { return meeting->Answer(); }}};
}

constexpr auto kRoutes = [] {
  constexpr std::string_view kMethods[] = {"GET",   "HEAD",   "POST",   "PUT",
                                           "PATCH", "DELETE", "OPTIONS"};
  std::array<Route, 2 * std::size(kMethods)> routes;
  for (size_t i = 0; i < routes.size(); ++i) {
    routes[i] = {kMethods[i / 2],
                 i % 2 == 0 ? "/{project}/{location}/{id}" : "/{project}/{location}/{id}/{rest*}",
                 &Invoke, Audience::kPublic};
  }
  return routes;
}();

}  // namespace

void AddInvocationRoutes(Router& router) { router.Add(services::kFunctionPath, kRoutes); }

// It never holds the token of a bound endpoint, since users hand it on.
std::string FunctionUrl(const Call& call, std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '/');
  return Format("{}://{}{}/{}/{}/{}", call.request.scheme, call.request.host,
                services::kFunctionPath, http::PercentEncode(parts[1]),
                http::PercentEncode(parts[3]), parts[5]);
}

}  // namespace tarn::api::functions
