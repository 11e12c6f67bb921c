#include "jobs/job_run.h"

#include <algorithm>
#include <chrono>

#include "base/cpu_time.h"
#include "base/system.h"
#include "jobs/lineage/link_store.h"
#include "jobs/lineage/recorder.h"
#include "jobs/result_store.h"
#include "jobs/script/script.h"
#include "jobs/slots/slots.h"
#include "jobs/table_write.h"
#include "jobs/transfer/transfer.h"

namespace tarn::jobs {
namespace {

constexpr Micros kLongestJob = 6 * kHour;

Result<Outcome> RunCopy(Context& context) {
  constexpr std::pair<std::string_view, CopyKind> kKinds[] = {
      {"COPY", CopyKind::kCopy},
      {"OPERATION_TYPE_UNSPECIFIED", CopyKind::kCopy},
      {"CLONE", CopyKind::kClone},
      {"SNAPSHOT", CopyKind::kSnapshot},
      {"RESTORE", CopyKind::kRestore}};
  const JsonObject& copy = context.configuration;
  TARN_CHECK(RefuseUnknown(copy, "configuration.copy",
                           "sourceTable sourceTables destinationTable createDisposition "
                           "writeDisposition operationType destinationExpirationTime"));
  TARN_TRY(const std::string operation, GetString(copy, "operationType", "COPY"));
  const auto* kind =
      std::ranges::find(kKinds, operation, &std::pair<std::string_view, CopyKind>::first);
  if (kind == std::end(kKinds))
    return Invalid("Invalid value for operationType: {} is not a valid value", operation);
  TARN_TRY(std::vector<const JsonObject*> references, GetObjects(copy, "sourceTables"));
  if (references.empty()) references.push_back(&ObjectAt(copy, "sourceTable"));
  std::vector<catalog::TableName> sources;
  for (const JsonObject* reference : references) {
    TARN_TRY(sources.emplace_back(), catalog::TableNameFromJson(*reference, context.project));
  }
  TARN_TRY(WriteTarget target,
           WriteTargetFromJson(copy, context.project, WriteTarget::Disposition::kEmpty));
  TARN_TRY(const std::string expiry, GetString(copy, "destinationExpirationTime"));
  if (!expiry.empty()) {
    const std::optional<Micros> time = ParseRfc3339(expiry);
    if (!time) return Invalid("Invalid value for destinationExpirationTime: {}", expiry);
    target.settings["expirationTime"] = JsonInteger(*time / kMillisecond);
  }
  // A copy across locations runs where its source is.
  if (const auto home = context.services.catalog.LocationOf(target.name.parent());
      home.ok() && kind->second == CopyKind::kCopy) {
    TARN_CHECK(context.UseLocation(sources.front().parent()));
    const std::string source_location = std::exchange(context.location, *home);
    Result<Outcome> outcome = CopyTables(context, kind->second, sources, std::nullopt, target);
    context.location = source_location;
    return outcome;
  }
  return CopyTables(context, kind->second, sources, std::nullopt, target);
}

// A library's exception, such as a failed allocation, fails the job and not the server.
Result<Outcome> Guarded(const std::function<Result<Outcome>()>& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return Error{Reason::kResourcesExceeded,
                 "Resources exceeded during query execution: out of memory"};
  } catch (const std::exception& exception) {
    Log(Severity::kError, Format("A job failed unexpectedly: {}", exception.what()));
    return Error{Reason::kInternal,
                 "An internal error occurred and the job could not be completed. The server's log "
                 "has the cause."};
  }
}

// `@@query_label` holds "key:value,key:value".
void AddQueryLabels(const Session& session, JobRecord& job) {
  const auto found = session.system_variables.find("query_label");
  if (found == session.system_variables.end() || found->second.is_null()) return;
  for (const std::string_view label : Split(found->second.text(), ',')) {
    const size_t colon = label.find(':');
    if (colon == std::string_view::npos) continue;
    MutableObject(MutableObject(job.resource, "configuration"),
                  "labels")[TrimSpace(label.substr(0, colon))] = TrimSpace(label.substr(colon + 1));
  }
}

Json SlotMs(Micros cpu_time) { return JsonInteger(cpu_time / kMillisecond); }

// Once for each job, in the commit that first stages it as done.
void StageEnd(Services& services, storage::WriteBatch& batch, const JobRecord& job,
              std::span<const lineage::Process> processes) {
  JobLog::StageEnd(batch, job, services.clock.Now());
  for (const lineage::Process& process : processes) {
    lineage::LinkStore(services.meta).Stage(batch, process);
  }
}

// The job has ended whether or not its record can be stored, so a failure is only logged.
void RecordEnd(Services& services, const std::string& id,
               const std::function<Status(storage::WriteBatch&)>& stage) {
  const Status stored = services.meta.Commit(stage, storage::Durability::kUnsynced);
  if (!stored.ok())
    Log(Severity::kError, Format("Could not record job {}: {}", id, stored.error().message));
}

// Gives rows that only memory holds an anonymous table, so that they can be fetched later.
Status KeepRows(Context& context, Outcome& outcome) {
  if (!outcome.rows || context.dry_run ||
      (outcome.destination && ResultStore::Holds(*outcome.destination)))
    return Ok();
  TARN_TRY(StoredResult stored,
           context.services.results.Write(
               context.caller, context.project, context.location, outcome.rows->schema(),
               [&](const BatchSink& sink) { return outcome.rows->ReadAll(sink); }));
  outcome.destination = std::move(stored.name);
  return Ok();
}

}  // namespace

JobRun::JobRun(const catalog::Caller& caller, JobRequest request, Micros now,
               ReadableFilePtr upload)
    : caller_(caller),
      request_(std::move(request)),
      upload_(std::move(upload)),
      record_(NewJobRecord(request_.name, caller, now, request_.configuration)) {
  cancellation_.SetDeadline(SteadyNow() +
                            std::min(request_.timeout.value_or(kLongestJob), kLongestJob));
}

JsonObject JobRun::ToJson() const {
  const std::lock_guard lock(mutex_);
  JsonObject job = record_.resource;
  if (share_ != nullptr) MutableObject(job, "statistics")["totalSlotMs"] = SlotMs(share_->used());
  return job;
}

std::optional<Error> JobRun::error() const {
  const std::lock_guard lock(mutex_);
  return record_.error;
}

JobRecord JobRun::Summary() const {
  const std::lock_guard lock(mutex_);
  return {record_.name, record_.member, record_.created, {}, record_.error, record_.result};
}

bool JobRun::Wait(Micros timeout) const {
  std::unique_lock lock(mutex_);
  return ended_.wait_for(lock, std::chrono::microseconds(timeout), [&] { return done(); });
}

void JobRun::OnDone(std::function<void()> notify) {
  std::unique_lock lock(mutex_);
  if (!done_) {
    listeners_.push_back(std::move(notify));
    return;
  }
  lock.unlock();
  notify();
}

Status JobRun::Acknowledge(Services& services) {
  if (done_) return Ok();
  return services.meta.Commit(
      [&](storage::WriteBatch& batch) {
        if (stored_) return Ok();
        const std::lock_guard lock(mutex_);
        JobLog::Stage(batch, record_, false);
        batch.OnCommit([this] { stored_ = true; });
        return Ok();
      },
      storage::Durability::kUnsynced);
}

JobRecord JobRun::Ended(const Result<Outcome>& outcome, const std::string& location,
                        Micros now) const {
  JobRecord ended = record_;  // only this thread changes it
  MarkDone(ended, outcome, location, now);
  MergePatch(MutableObject(ended.resource, "statistics"), extra_statistics_);
  return ended;
}

// Whoever finds a script cut short can tell from this whether it is safe to run again.
void JobRun::StageChange(storage::WriteBatch& batch) {
  const std::lock_guard lock(mutex_);
  if (change_staged_) return;
  MutableObject(record_.resource, "statistics")[kChangedTables] = true;
  JobLog::Stage(batch, record_, stored_);
  batch.OnCommit([this] { stored_ = change_staged_ = true; });
}

void JobRun::RecordChild(Context& context, const std::string& id, std::string_view sql,
                         const Result<Outcome>& outcome, Micros started,
                         JsonObject script_statistics) {
  const JobName name{context.project, id};
  extra_statistics_["numChildJobs"] = JsonInteger(++children_);
  JobRecord child = NewJobRecord(
      name, caller_, started,
      {{"jobType", "QUERY"}, {"query", JsonObject{{"query", sql}, {"useLegacySql", false}}}});
  AddQueryLabels(context.session, child);
  MarkRunning(child, started);
  MarkDone(child, outcome, context.location, context.services.clock.Now());
  JsonObject& statistics = MutableObject(child.resource, "statistics");
  DescribeSlots(context, "query", statistics);
  statistics["parentJobId"] = context.job_id;
  statistics["scriptStatistics"] = std::move(script_statistics);
  if (const Json* session = Find(extra_statistics_, "sessionInfo"))
    statistics["sessionInfo"] = *session;
  const auto processes = lineage::EndStatement(context, child, outcome);
  RecordEnd(context.services, name.id, [&](storage::WriteBatch& batch) {
    JobLog::Stage(batch, child, false);
    StageEnd(context.services, batch, child, processes);
    return Ok();
  });
}

Result<Outcome> JobRun::RunInSession(Services& services, Session& session, std::string& location) {
  for (const auto& [name, value] : request_.system_variables)
    session.system_variables[name] = value;
  {
    const std::lock_guard lock(mutex_);
    AddQueryLabels(session, record_);
  }
  if (!session.id.empty())
    MutableObject(extra_statistics_, "sessionInfo")["sessionId"] = session.id;
  Context context{.services = services,
                  .caller = caller_,
                  .project = request_.name.project,
                  .job_id = request_.name.id,
                  .location = location,
                  .configuration = request_.settings(),
                  .dry_run = request_.dry_run,
                  .cancellation = cancellation_,
                  .session = session,
                  .parameters = std::move(request_.parameters),
                  .statement_time = services.clock.Now()};
  context.caller.job_project = context.project;
  const auto note_tolerated = [&] {
    if (!context.tolerated.empty())
      extra_statistics_["tolerated"] =
          JsonArray(context.tolerated.begin(), context.tolerated.end());
  };
  context.on_location = [&] {
    const std::lock_guard lock(mutex_);
    SetLocation(record_, context.location);
  };
  context.record_child = [&](const std::string& id, std::string_view sql,
                             const Result<Outcome>& outcome, Micros started,
                             JsonObject statistics) {
    RecordChild(context, id, sql, outcome, started, std::move(statistics));
  };
  context.stage_success = [&](storage::WriteBatch& batch, const Outcome& outcome) {
    if (context.in_script) return StageChange(batch);
    note_tolerated();
    JobRecord ended = Ended(outcome, context.location, services.clock.Now());
    JobLog::Stage(batch, ended, stored_);
    if (!end_staged_) StageEnd(services, batch, ended, lineage::IfSuccessful(context, ended));
    batch.OnCommit([this] { stored_ = end_staged_ = true; });
  };
  const std::string& kind = request_.kind;
  const Micros cpu_time_before = ThreadCpuTime();
  Result<Outcome> outcome = kind == "query"
                                ? RunSql(context, StringAt(context.configuration, "query"))
                            : kind == "load" ? RunLoad(context, context.configuration, upload_)
                            : kind == "copy" ? RunCopy(context)
                                             : RunExtract(context, context.configuration);
  note_tolerated();
  if (kind != "query") {
    extra_statistics_["totalSlotMs"] = SlotMs(ThreadCpuTime() - cpu_time_before);
  } else if (!outcome.ok() && share_ != nullptr) {
    extra_statistics_["totalSlotMs"] = SlotMs(share_->used());
  }
  DescribeSlots(context, kind, extra_statistics_);
  location = context.location;
  if (!context.dry_run) lineage_ = lineage::EndStatement(context, record_, outcome);
  if (outcome.ok()) TARN_CHECK(KeepRows(context, *outcome));
  return outcome;
}

void JobRun::Run(Services& services, Sessions& sessions) {
  {
    const std::lock_guard lock(mutex_);
    MarkRunning(record_, services.clock.Now());
    if (JobQueue::Seat* seat = JobQueue::CurrentSeat()) share_ = &seat->share();
  }
  std::string location = request_.name.location;
  const auto run = [&]() -> Result<Outcome> {
    TARN_CHECK(cancellation_.Check());
    TARN_TRY(
        std::unique_ptr<Session> session,
        sessions.Take(caller_, request_.session_id, request_.create_session && !request_.dry_run));
    const std::string id = session->id;
    // A dry run leaves a session as it found it.
    std::optional<Session> scratch =
        request_.dry_run && !id.empty() ? std::optional(*session) : std::nullopt;
    if (scratch) scratch->transaction.reset();
    Result<Outcome> outcome =
        Guarded([&] { return RunInSession(services, scratch ? *scratch : *session, location); });
    if (scratch) session->temporary_dataset = scratch->temporary_dataset;
    sessions.Return(id, std::move(session));
    return outcome;
  };
  const Result<Outcome> outcome = run();
  Finish(services, outcome, location);
}

void JobRun::Finish(Services& services, const Result<Outcome>& outcome,
                    const std::string& location) {
  JobRecord ended = Ended(outcome, location, services.clock.Now());
  if (!request_.dry_run) {
    RecordEnd(services, ended.name.id, [&](storage::WriteBatch& batch) {
      JobLog::Stage(batch, ended, stored_);
      if (!end_staged_) StageEnd(services, batch, ended, lineage_);
      batch.OnCommit([this] { stored_ = true; });
      return Ok();
    });
  }
  std::unique_lock lock(mutex_);
  record_ = std::move(ended);
  share_ = nullptr;
  if (outcome.ok()) rows_ = outcome->rows;
  done_ = true;
  const std::vector<std::function<void()>> listeners = std::move(listeners_);
  lock.unlock();
  ended_.notify_all();
  for (const auto& notify : listeners) notify();
  upload_.reset();
  request_ = {};
  lineage_.clear();
}

}  // namespace tarn::jobs
