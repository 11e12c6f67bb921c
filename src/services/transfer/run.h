// One run of a plan. A plan is a resource that says what to do and when: a transfer config, or a
// Storage Transfer job.
#pragma once

#include <atomic>
#include <string>

#include "catalog/access.h"
#include "catalog/resource_store.h"
#include "jobs/job_service.h"

namespace tarn::services::transfer {

// A run that a crash or a shutdown interrupts is carried out again, with the same id and times.
struct Run {
  jobs::Services& services;
  const catalog::Resource& plan;
  catalog::Caller caller;
  std::string id;
  Micros time = 0;     // what it is scheduled for
  Micros started = 0;  // when it first began
  const std::atomic<bool>& stopping;

  JsonObject memory;  // what the plan's last successful run left here
  JsonObject counters;
  JsonArray messages;  // the API's TransferMessages

  std::string project() const { return plan.parent.substr(plan.parent.find('/') + 1); }
  void Log(std::string_view severity, std::string_view text);
  // `stopped` once the server is shutting down, or the plan has been deleted.
  Status CheckLive() const;
  // Runs a job to its end, as the plan's member. If this run has already started the job with that
  // id, it only takes its outcome, unless the server's stopping cut that job off before it changed
  // anything. An empty `location` is left to the job.
  Status RunJob(std::string job_id, std::string_view location, const JsonObject& configuration);
  // Its first step, which leaves the id of the latest attempt in `job_id`.
  Result<jobs::JobPtr> StartOrFindJob(std::string& job_id, std::string_view location,
                                      const JsonObject& configuration);
};

// Makes `plan` run as `caller` or, if `service_account` names one that the caller may act as, as
// that.
Status SetRunner(const jobs::Services& services, const catalog::Caller& caller,
                 std::string_view service_account, catalog::Resource& plan);
// `accessDenied` if that is a service account that has been deleted or disabled.
Result<catalog::Caller> RunnerOf(const jobs::Services& services, const catalog::Resource& plan);

// An RFC 3339 member.
Result<std::optional<Micros>> GetTime(const JsonObject& object, std::string_view key);

}  // namespace tarn::services::transfer
