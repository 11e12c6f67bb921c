#include "jobs/job_service.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "catalog/catalog.h"
#include "jobs/job_queue.h"
#include "jobs/job_run.h"
#include "jobs/lineage/link_store.h"
#include "jobs/result_store.h"
#include "jobs/slots/slots.h"

namespace tarn::jobs {
namespace {

using RunPtr = std::shared_ptr<JobRun>;

constexpr size_t kRecentJobs = 64;
constexpr Micros kJobLifetime = 180 * kDay;

std::string KeyOf(const JobName& name) { return Format("{}/{}", name.project, name.id); }

std::string Display(const JobName& name) {
  return name.location.empty() ? Format("{}:{}", name.project, name.id)
                               : Format("{}:{}.{}", name.project, name.location, name.id);
}

bool Matches(const JobFilter& filter, const JsonObject& job) {
  return (filter.with_children ||
          StringAt(ObjectAt(job, "statistics"), "parentJobId") == filter.parent_job_id) &&
         (filter.states.empty() ||
          std::ranges::count(filter.states, StringAt(ObjectAt(job, "status"), "state")) != 0);
}

}  // namespace

struct JobService::Impl {
  explicit Impl(Services& services) : services(services), log(services.meta), sessions(services) {}

  RunPtr InMemory(const JobName& name) {
    const std::lock_guard lock(mutex);
    const auto found = known.find(KeyOf(name));
    return found == known.end() ? nullptr : found->second;
  }

  // Others' jobs need `permission` on the project; a member's own need none.
  Result<RunPtr> Find(const catalog::Caller& caller, const JobName& name,
                      std::string_view permission) {
    RunPtr job = InMemory(name);
    if (!job) {
      TARN_TRY(std::optional<JobRecord> record, log.Find(name.project, name.id));
      if (record) job = std::make_shared<JobRun>(*std::move(record));
    }
    const JobRecord summary = job ? job->Summary() : JobRecord();
    if (summary.member != caller.member)
      TARN_CHECK(services.access.Check(caller, permission, catalog::ProjectResource(name.project)));
    const std::string& location = summary.name.location;
    if (job &&
        (name.location.empty() || location.empty() || EqualsIgnoreCase(name.location, location)))
      return job;
    return MakeError(Reason::kNotFound, "Not found: Job {}", Display(name));
  }

  Status Register(const JobName& name, bool fresh_id, const RunPtr& job) {
    const Error duplicate =
        fresh_id ? Error() : MakeError(Reason::kDuplicate, "Already Exists: Job {}", Display(name));
    const std::lock_guard lock(mutex);
    if (!fresh_id) {
      TARN_TRY(const std::optional<JobRecord> stored, log.Find(name.project, name.id));
      if (stored) return duplicate;
    }
    return known.emplace(KeyOf(name), job).second ? Ok() : Status(duplicate);
  }

  void Forget(const JobName& name) {
    const std::lock_guard lock(mutex);
    known.erase(KeyOf(name));
  }

  // Keeps a finished job at hand for the calls that usually follow.
  void Retire(const JobName& name) {
    const std::lock_guard lock(mutex);
    recent.push_back(KeyOf(name));
    if (recent.size() <= kRecentJobs) return;
    if (const auto oldest = known.find(recent.front());
        oldest != known.end() && oldest->second->done())
      known.erase(oldest);
    recent.pop_front();
  }

  Services& services;
  JobLog log;
  Sessions sessions;
  std::mutex mutex;
  std::unordered_map<std::string, RunPtr> known;  // the unfinished jobs, and the recent ones
  std::deque<std::string> recent;
  JobQueue queue;
};

JobService::JobService() = default;
JobService::~JobService() { Stop(); }

Status JobService::Start(Services& services) {
  impl_ = std::make_unique<Impl>(services);
  TARN_CHECK(impl_->log.FailUnfinished(services.clock.Now()));
  return impl_->sessions.DropLeftovers();
}

void JobService::Stop() {
  if (!impl_) return;
  {
    const std::lock_guard lock(impl_->mutex);
    for (const auto& [key, job] : impl_->known) job->Cancel();
  }
  impl_->queue.Drain();
}

Result<JobPtr> JobService::Insert(const catalog::Caller& caller, const std::string& project,
                                  JsonObject job, Micros wait, ReadableFilePtr upload) {
  Services& services = impl_->services;
  TARN_CHECK(catalog::ValidateProjectId(project));
  TARN_CHECK(
      services.access.Check(caller, "bigquery.jobs.create", catalog::ProjectResource(project)));
  TARN_CHECK(services.catalog.GetProject(catalog::Caller::Owner(), project));
  const Micros now = services.clock.Now();
  TARN_TRY(JobRequest request, ReadJobRequest(project, std::move(job), now));
  const JobName name = request.name;
  const bool fresh_id = request.generated_id;
  const bool batch = request.batch;
  const bool dry_run = request.dry_run;
  Slots slots = FindSlots(services.resources, project, name.location, request.kind);
  auto run = std::make_shared<JobRun>(caller, std::move(request), now, std::move(upload));
  if (dry_run) {
    run->Run(services, impl_->sessions);
    if (std::optional<Error> error = run->error()) return *std::move(error);
    return run;
  }
  TARN_CHECK(impl_->Register(name, fresh_id, run));
  const auto work = [impl = impl_.get(), run, name] {
    run->Run(impl->services, impl->sessions);
    impl->Retire(name);
  };
  Status queued = impl_->queue.Submit(batch, work, std::move(slots), run.get());
  if (!queued.ok()) {
    impl_->Forget(name);
    return queued;
  }
  run->Wait(wait);
  TARN_CHECK(run->Acknowledge(services));
  return run;
}

Result<JobPtr> JobService::Get(const catalog::Caller& caller, const JobName& name) {
  TARN_TRY(RunPtr job, impl_->Find(caller, name, "bigquery.jobs.get"));
  return job;
}

Result<catalog::Page<JsonObject>> JobService::List(const catalog::Caller& caller,
                                                   const std::string& project,
                                                   const JobFilter& filter,
                                                   const catalog::PageRequest& page) {
  TARN_CHECK(impl_->services.access.Check(
      caller, filter.all_users ? "bigquery.jobs.listAll" : "bigquery.jobs.list",
      catalog::ProjectResource(project)));
  // A job that is unfinished is stored as it was when it was acknowledged.
  std::unordered_map<std::string, RunPtr> live;
  {
    const std::lock_guard lock(impl_->mutex);
    live = impl_->known;
  }
  catalog::Page<JsonObject> listed;
  TARN_CHECK(impl_->log.Scan(
      project, page.token, filter.created_to, [&](std::string_view token, JobRecord record) {
        if (record.created < filter.created_from.value_or(0)) return false;
        if (const auto found = live.find(KeyOf(record.name)); found != live.end() && !record.done())
          record.resource = found->second->ToJson();
        if ((!filter.all_users && record.member != caller.member) ||
            !Matches(filter, record.resource))
          return true;
        if (listed.items.size() == page.size) {
          listed.next_token = token;
          return false;
        }
        listed.items.push_back(std::move(record.resource));
        return true;
      }));
  return listed;
}

Result<JobPtr> JobService::Cancel(const catalog::Caller& caller, const JobName& name) {
  TARN_TRY(RunPtr job, impl_->Find(caller, name, "bigquery.jobs.update"));
  job->Cancel();
  impl_->queue.Expedite(job.get());
  return job;
}

Status JobService::Delete(const catalog::Caller& caller, const JobName& name) {
  TARN_TRY(const RunPtr job, impl_->Find(caller, name, "bigquery.jobs.delete"));
  if (!job->done()) return Invalid("Job {} cannot be deleted until it is done", Display(name));
  const JobRecord summary = job->Summary();
  std::vector<JobRecord> doomed{summary};
  TARN_CHECK(impl_->log.Scan(name.project, {}, std::nullopt,
                             [&](std::string_view /*token*/, JobRecord record) {
                               const bool later = record.created >= summary.created;
                               if (Matches({.parent_job_id = name.id}, record.resource))
                                 doomed.push_back(std::move(record));
                               return later;
                             }));
  TARN_CHECK(impl_->log.Erase(doomed));
  impl_->Forget(name);
  return Ok();
}

Result<RowsPtr> JobService::Results(const catalog::Caller& caller, const Job& job) {
  const auto& run = static_cast<const JobRun&>(job);
  const JobRecord summary = run.Summary();
  const bool at_hand = summary.member == caller.member &&
                       impl_->services.clock.Now() < summary.created + kResultLifetime;
  if (RowsPtr rows = run.rows(); rows && at_hand) return rows;
  if (!summary.result) return nullptr;
  return ReadTable(impl_->services, caller, *summary.result);
}

Status JobService::AbortSession(const catalog::Caller& caller, const std::string& id) {
  return impl_->sessions.Abort(caller, id);
}

std::optional<Micros> JobService::SessionExpiry(const std::string& id) {
  return impl_->sessions.Expiry(id);
}

Status JobService::Maintain() {
  impl_->sessions.Maintain();
  for (const catalog::ResourcePtr& project : impl_->services.resources.List("projects").items) {
    TARN_CHECK(impl_->log.EraseOlderThan(std::string(project->id()),
                                         impl_->services.clock.Now() - kJobLifetime));
  }
  return lineage::LinkStore(impl_->services.meta)
      .EraseOlderThan(impl_->services.clock.Now() - lineage::kRetention);
}

}  // namespace tarn::jobs
