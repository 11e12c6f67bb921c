#include "services/transfer/run.h"

#include "catalog/names.h"
#include "jobs/job_record.h"
#include "values/time/civil.h"

namespace tarn::services::transfer {
namespace {

constexpr std::string_view kServiceAccount = "serviceAccount:";

Status CheckUsable(const jobs::Services& services, std::string_view email) {
  const catalog::ResourcePtr account =
      services.resources.Get(catalog::ServiceAccountResource(email));
  if (account && !BoolAt(account->document, "disabled") && !BoolAt(account->internal, "deleted")) {
    return Ok();
  }
  return MakeError(Reason::kAccessDenied, "Service account {} does not exist, or is disabled",
                   email);
}

}  // namespace

void Run::Log(std::string_view severity, std::string_view text) {
  constexpr size_t kMostMessages = 200;
  if (messages.size() == kMostMessages) messages.pop_back();
  messages.emplace_back(JsonObject{{"messageTime", FormatRfc3339(services.clock.Now())},
                                   {"severity", severity},
                                   {"messageText", text}});
}

Status Run::CheckLive() const {
  if (!stopping && services.resources.Get(plan.name)) return Ok();
  return Error{Reason::kStopped, "The run was stopped"};
}

// Each attempt has an id of its own, so the jobs that exist tell how far earlier ones got.
Result<jobs::JobPtr> Run::StartOrFindJob(std::string& job_id, std::string_view location,
                                         const JsonObject& configuration) {
  constexpr int kMostAttempts = 5;
  const std::string first_id = job_id;
  for (int attempt = 1;; job_id = Format("{}_attempt{}", first_id, ++attempt)) {
    JsonObject request{{"jobReference", JsonObject{{"jobId", job_id}, {"location", location}}},
                       {"configuration", configuration}};
    Result<jobs::JobPtr> started_job =
        services.jobs.Insert(caller, project(), std::move(request), 0);
    if (!started_job.Is(Reason::kDuplicate)) return started_job;
    TARN_TRY(jobs::JobPtr job, services.jobs.Get(caller, {project(), job_id}));
    const std::optional<Error> error = job->error();
    if (!error || error->reason != Reason::kStopped || attempt == kMostAttempts) return job;
    if (BoolAt(ObjectAt(job->ToJson(), "statistics"), jobs::kChangedTables)) {
      return MakeError(Reason::kStopped,
                       "The server stopped while job {} ran. It is not run again, since its script "
                       "had already changed a table",
                       job_id);
    }
    Log("WARNING", Format("The server stopped while job {} ran.", job_id));
  }
}

Status Run::RunJob(std::string job_id, std::string_view location, const JsonObject& configuration) {
  constexpr Micros kCheckEvery = 100 * kMillisecond;
  TARN_TRY(const jobs::JobPtr job, StartOrFindJob(job_id, location, configuration));
  Log("INFO", Format("Job {} started.", job_id));
  while (!job->Wait(kCheckEvery)) {
    if (Status live = CheckLive(); !live.ok()) {
      TARN_CHECK(services.jobs.Cancel(caller, {project(), job_id}));
      return live;
    }
  }
  if (const std::optional<Error> error = job->error()) return *error;
  Log("INFO", Format("Job {} completed successfully.", job_id));
  return Ok();
}

Status SetRunner(const jobs::Services& services, const catalog::Caller& caller,
                 std::string_view service_account, catalog::Resource& plan) {
  const std::string_view email = service_account.substr(service_account.rfind('/') + 1);
  if (!email.empty()) {
    TARN_CHECK(services.access.Check(caller, "iam.serviceAccounts.actAs",
                                     catalog::ServiceAccountResource(email)));
    TARN_CHECK(CheckUsable(services, email));
  }
  plan.internal["member"] = email.empty() ? caller.member : Format("{}{}", kServiceAccount, email);
  plan.internal["serviceAccount"] = email;
  plan.internal["anonymous"] = caller.anonymous;
  return Ok();
}

Result<catalog::Caller> RunnerOf(const jobs::Services& services, const catalog::Resource& plan) {
  catalog::Caller caller{.member = std::string(StringAt(plan.internal, "member")),
                         .anonymous = BoolAt(plan.internal, "anonymous"),
                         .job_project = plan.parent.substr(plan.parent.find('/') + 1)};
  if (const std::string_view email = StringAt(plan.internal, "serviceAccount"); !email.empty()) {
    TARN_CHECK(CheckUsable(services, email));
  }
  return caller;
}

Result<std::optional<Micros>> GetTime(const JsonObject& object, std::string_view key) {
  TARN_TRY(const std::string text, GetString(object, key));
  if (text.empty()) return std::nullopt;
  const std::optional<Micros> time = ParseRfc3339(text);
  if (time && MicrosInRange(*time)) return time;
  return Invalid("{} must be a time such as 2030-01-31T08:00:00Z, not {}", key, text);
}

}  // namespace tarn::services::transfer
