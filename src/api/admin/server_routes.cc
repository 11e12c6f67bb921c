#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "api/admin/routes.h"
#include "api/auth/key_files.h"
#include "api/auth/tokens.h"
#include "api/metrics.h"
#include "base/memory_budget.h"
#include "jobs/warehouse.h"
#include "services/background.h"
#include "storage/backup.h"

namespace tarn::api::admin {
namespace {

constexpr Micros kAccessTokenLifetime = kHour;

Result<Response> GetHealth(Call& /*call*/) { return http::MakeResponse(200, "text/plain", "ok\n"); }

Result<Response> GoToConsole(Call& /*call*/) {
  Response response{.status = 302};
  response.headers.Add("Location", "console/");
  return response;
}

std::string ProcessMetrics() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return FormatMetric("process_cpu_seconds_total", "counter", "User and system CPU time.",
                      seconds(usage.ru_utime) + seconds(usage.ru_stime)) +
         FormatMetric("process_resident_memory_bytes", "gauge", "Resident memory.",
                      resident_pages * getpagesize());
}

Result<Response> GetMetrics(Call& call) {
  TARN_CHECK(call.services.access.Check(call.caller, "tarn.metrics.get", "server"));
  const MemoryBudget& memory = call.services.memory;
  return http::MakeResponse(
      200, "text/plain; version=0.0.4",
      call.backend.metrics.ToText() + ProcessMetrics() +
          FormatMetric("tarn_memory_used_bytes", "gauge",
                       "Memory held by queries, caches, writers and results.", memory.used()) +
          FormatMetric("tarn_memory_limit_bytes", "gauge", "The memory limit.", memory.limit()));
}

// OAuth has an error body of its own.
Response OAuthError(const Error& error) {
  const bool bad_token = error.reason == Reason::kUnauthenticated;
  Response response = JsonResponse({{"error", bad_token ? "invalid_grant" : "invalid_request"},
                                    {"error_description", error.message}});
  response.status = 400;
  return response;
}

// Any token serves as a refresh token, and never yields one that outlasts it.
Result<Claims> ClaimsOfGrant(const Call& call, const http::Fields& form) {
  constexpr std::string_view kJwtGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer";
  const std::string_view type = form.Get("grant_type");
  if (type == "refresh_token") return call.backend.tokens.Verify(form.Get("refresh_token"));
  if (type != kJwtGrant) return Invalid("grant_type must be refresh_token or {}", kJwtGrant);
  TARN_TRY(std::string member, VerifyAssertion(call.services.resources, form.Get("assertion")));
  return Claims{std::move(member), INT64_MAX};
}

Result<Response> GrantToken(Call& call) {
  constexpr size_t kMaxFormBytes = 16 << 10;  // small, since anyone may send one
  TARN_TRY(http::Body * decoded, call.Body());
  TARN_TRY(const std::string body, decoded->ReadAll(kMaxFormBytes));
  TARN_TRY(const http::Fields form, http::ParseForm(body));
  const Tokens& tokens = call.backend.tokens;
  TARN_TRY(const Claims claims, ClaimsOfGrant(call, form));
  const Micros lifetime = std::min(kAccessTokenLifetime, claims.expires - Clock().Now());
  Response response = JsonResponse({{"access_token", tokens.Issue(claims.member, lifetime)},
                                    {"expires_in", lifetime / kSecond},
                                    {"token_type", "Bearer"}});
  response.headers.Add("Cache-Control", "no-store");
  return response;
}

Result<Response> AdvanceClock(Call& call) {
  TARN_CHECK(call.services.access.Check(call.caller, "tarn.clock.advance", "server"));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const std::optional<int64_t> by, GetInteger(body, "microseconds"));
  if (by < 0 || by > 36'500 * kDay) {
    return Invalid("The clock moves forward only, by at most 100 years at a time");
  }
  TARN_CHECK(call.backend.warehouse.AdvanceClock(*by));
  call.backend.background.TickAll();
  return JsonResponse({{"now", FormatRfc3339(call.services.clock.Now())}});
}

// It writes to a path of the caller's choice, so no role gives it, nor does `--anonymous`.
Result<Response> WriteBackup(Call& call) {
  if (!call.caller.is_owner() || call.caller.anonymous) {
    return MakeError(Reason::kAccessDenied,
                     "Access Denied: only the server's owner can back it up");
  }
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const std::string folder, GetString(body, "folder"));
  if (!folder.starts_with('/') || folder.find('\0') != std::string::npos) {
    return Invalid("A backup's folder must be an absolute path");
  }
  TARN_TRY(const storage::BackupSummary summary,
           storage::WriteBackup(call.services.directory, call.services.meta, folder));
  return JsonResponse({{"files", summary.files},
                       {"copiedFiles", summary.copied_files},
                       {"copiedBytes", summary.copied_bytes}});
}

Result<Response> ListRoutes(Call& call) {
  TARN_CHECK(call.services.access.Check(call.caller, "tarn.routes.list", "server"));
  return JsonResponse(ListJson("", "routes", call.backend.router.Describe(), ""));
}

constexpr Route kRoutes[] = {
    {"POST", "/tarn/v1/backup", &WriteBackup},
    {"GET", "/tarn/v1/routes", &ListRoutes},
    {"GET", "/", &GoToConsole, Audience::kPublic},
    {"GET", "/healthz", &GetHealth, Audience::kPublic},
    {"GET", "/metrics", &GetMetrics},
    {"POST", "/tarn/v1/clock:advance", &AdvanceClock},
};

constexpr Route kTokenRoutes[] = {{"POST", "/token", &GrantToken, Audience::kPublic}};

}  // namespace

void AddServerRoutes(Router& router) {
  router.Add("", kRoutes);
  router.Add("", kTokenRoutes, &OAuthError);
}

}  // namespace tarn::api::admin
