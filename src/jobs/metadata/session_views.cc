// The views of sessions, which are put together from their jobs.
#include <algorithm>
#include <map>

#include "jobs/job_service.h"
#include "jobs/metadata/views.h"

namespace tarn::jobs::metadata {
namespace {

// In milliseconds.
struct Life {
  std::string user;
  int64_t created = INT64_MAX;
  int64_t used = 0;
};

template <bool kAllUsers>
Status SessionRows(const Scope& scope, const AddRow& add) {
  std::map<std::string, Life> sessions;
  const View& jobs =
      *std::ranges::find(JobViews(), kAllUsers ? "JOBS_BY_PROJECT" : "JOBS_BY_USER", &View::name);
  TARN_CHECK(jobs.produce(scope, [&](const JsonObject& job) {
    const std::string id(StringAt(ObjectAt(job, "session_info"), "sessionId"));
    if (id.empty()) return;
    Life& life = sessions[id];
    life.user = StringAt(job, "user_email");
    life.created = std::min(life.created, IntegerAt(job, "creation_time"));
    life.used = std::max({life.used, IntegerAt(job, "creation_time"), IntegerAt(job, "end_time")});
  }));
  for (const auto& [id, life] : sessions) {
    const std::optional<Micros> expiry = scope.context.services.jobs.SessionExpiry(id);
    add({{"creation_time", life.created},
         {"expiration_time", expiry ? *expiry / kMillisecond : life.used},
         {"is_active", expiry.has_value()},
         {"last_modified_time", life.used},
         {"project_id", scope.project},
         {"project_number", ProjectNumber(scope)},
         {"session_id", id},
         {"user_email", life.user}});
  }
  return Ok();
}

constexpr std::string_view kColumns =
    "creation_time TIMESTAMP, expiration_time TIMESTAMP, is_active BOOL, "
    "last_modified_time TIMESTAMP, project_id STRING, project_number INT64, session_id STRING, "
    "user_email STRING";

constexpr View kViews[] = {
    {"SESSIONS_BY_PROJECT", View::kRegion, kColumns, SessionRows<true>},
    {"SESSIONS_BY_USER", View::kRegion, kColumns, SessionRows<false>},
};

}  // namespace

std::span<const View> SessionViews() { return kViews; }

}  // namespace tarn::jobs::metadata
