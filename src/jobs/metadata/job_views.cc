// The views of jobs.
#include <algorithm>

#include "jobs/job_service.h"
#include "jobs/metadata/views.h"
#include "jobs/slots/slots.h"
#include "jobs/slots/usage.h"

namespace tarn::jobs::metadata {
namespace {

// The member at a dotted path, or null.
Json At(const JsonObject& object, std::string_view path) {
  const size_t dot = path.find('.');
  if (dot != std::string_view::npos) {
    return At(ObjectAt(object, path.substr(0, dot)), path.substr(dot + 1));
  }
  const Json* member = Find(object, path);
  return member == nullptr ? Json() : *member;
}

// The columns that are members of the Job resource.
constexpr std::pair<std::string_view, std::string_view> kMembers[] = {
    {"creation_time", "statistics.creationTime"},
    {"project_id", "jobReference.projectId"},
    {"user_email", "user_email"},
    {"principal_subject", "principal_subject"},
    {"job_id", "jobReference.jobId"},
    {"job_type", "configuration.jobType"},
    {"statement_type", "statistics.query.statementType"},
    {"start_time", "statistics.startTime"},
    {"end_time", "statistics.endTime"},
    {"query", "configuration.query.query"},
    {"state", "status.state"},
    {"reservation_id", "statistics.reservation_id"},
    {"edition", "statistics.edition"},
    {"total_bytes_processed", "statistics.query.totalBytesProcessed"},
    {"total_slot_ms", "statistics.totalSlotMs"},
    {"error_result", "status.errorResult"},
    {"cache_hit", "statistics.query.cacheHit"},
    {"referenced_tables", "statistics.query.referencedTables"},
    {"timeline", "statistics.query.timeline"},
    {"job_stages", "statistics.query.queryPlan"},
    {"total_bytes_billed", "statistics.query.totalBytesBilled"},
    {"transaction_id", "statistics.transactionInfo.transactionId"},
    {"parent_job_id", "statistics.parentJobId"},
    {"session_info", "statistics.sessionInfo"},
    {"dml_statistics", "statistics.query.dmlStats"},
    {"materialized_view_statistics", "statistics.query.materializedViewStatistics"},
};

#define TARN_JOB_COLUMNS                                                                           \
  "creation_time TIMESTAMP, project_id STRING, project_number INT64, user_email STRING, "          \
  "principal_subject STRING, job_id STRING, job_type STRING, statement_type STRING, "              \
  "priority STRING, start_time TIMESTAMP, end_time TIMESTAMP, state STRING, "                      \
  "reservation_id STRING, total_bytes_processed INT64, total_slot_ms INT64, "                      \
  "error_result STRUCT<reason STRING, location STRING, debug_info STRING, message STRING>, "       \
  "cache_hit BOOL, "                                                                               \
  "destination_table STRUCT<project_id STRING, dataset_id STRING, table_id STRING>, "              \
  "referenced_tables ARRAY<STRUCT<project_id STRING, dataset_id STRING, table_id STRING>>, "       \
  "labels ARRAY<STRUCT<key STRING, value STRING>>, "                                               \
  "timeline ARRAY<STRUCT<elapsed_ms INT64, total_slot_ms INT64, pending_units INT64, "             \
  "completed_units INT64, active_units INT64, estimated_runnable_units INT64>>, "                  \
  "job_stages ARRAY<STRUCT<name STRING, id INT64, start_ms INT64, end_ms INT64, "                  \
  "input_stages ARRAY<INT64>, compute_ms_avg INT64, compute_ms_max INT64, "                        \
  "shuffle_output_bytes INT64, shuffle_output_bytes_spilled INT64, records_read INT64, "           \
  "records_written INT64, parallel_inputs INT64, completed_parallel_inputs INT64, status STRING, " \
  "steps ARRAY<STRUCT<kind STRING, substeps ARRAY<STRING>>>, slot_ms INT64>>, "                    \
  "total_bytes_billed INT64, transaction_id STRING, parent_job_id STRING, "                        \
  "session_info STRUCT<session_id STRING>, "                                                       \
  "dml_statistics STRUCT<inserted_row_count INT64, deleted_row_count INT64, "                      \
  "updated_row_count INT64>, "                                                                     \
  "materialized_view_statistics STRUCT<materialized_view ARRAY<STRUCT<table_reference "            \
  "STRUCT<project_id STRING, dataset_id STRING, table_id STRING>, chosen BOOL, "                   \
  "estimated_bytes_saved INT64, rejected_reason STRING>>>, edition STRING"

JsonObject JobRow(const JsonObject& job) {
  JsonObject row;
  for (const auto& [column, path] : kMembers) row[column] = At(job, path);
  const JsonObject& configuration = ObjectAt(job, "configuration");
  const JsonObject& settings = ObjectAt(configuration, ToLower(StringAt(row, "job_type")));
  row["destination_table"] = At(settings, "destinationTable");
  const std::string_view priority = StringAt(settings, "priority");
  const bool query = StringAt(row, "job_type") == "QUERY";
  row["priority"] = !priority.empty() ? priority : query ? "INTERACTIVE" : "BATCH";
  if (StringAt(row, "statement_type") == "SCRIPT") row.erase("cache_hit");
  row["labels"] = LabelsOf(configuration);
  return row;
}

Status AddJobs(const Scope& scope, const JobFilter& filter, const AddRow& add) {
  constexpr size_t kJobsAtOnce = 1000;
  const Context& context = scope.context;
  const Json number = ProjectNumber(scope);
  catalog::PageRequest request{.size = kJobsAtOnce};
  do {
    TARN_CHECK(context.cancellation.Check());
    TARN_TRY(const auto page,
             context.services.jobs.List(context.caller, scope.project, filter, request));
    for (const JsonObject& job : page.items) {
      const std::string_view location = StringAt(ObjectAt(job, "jobReference"), "location");
      if (!location.empty() && location != scope.location) continue;
      JsonObject row = JobRow(job);
      row["project_number"] = number;
      add(row);
    }
    request.token = page.next_token;
  } while (!request.token.empty());
  return Ok();
}

template <bool kAllUsers>
Status Jobs(const Scope& scope, const AddRow& add) {
  return AddJobs(scope, {.all_users = kAllUsers, .with_children = true}, add);
}

// The jobs of every project in the organization, or below the parent of the scope's project.
template <bool kWholeOrganization>
Status JobsAcrossProjects(const Scope& scope, const AddRow& add) {
  const Services& services = scope.context.services;
  const std::vector<std::string> own =
      AssigneeLine(services.resources, catalog::ProjectResource(scope.project));
  const std::string& top = kWholeOrganization ? own.back() : own[1];
  TARN_CHECK(services.access.Check(scope.context.caller, "bigquery.jobs.listAll", top));
  for (const catalog::ResourcePtr& project : services.resources.List("projects").items) {
    const std::vector<std::string> ancestors = AssigneeLine(services.resources, project->name);
    if (std::ranges::count(ancestors, top) == 0) continue;
    JsonArray folders;
    for (size_t i = 1; i + 1 < ancestors.size(); ++i) {
      folders.emplace_back(Split(ancestors[i], '/').back());
    }
    TARN_CHECK(
        Jobs<true>({scope.context, std::string(project->id()), scope.location},
                   [&](const JsonObject& row) { add(With(row, {{"folder_numbers", folders}})); }));
  }
  return Ok();
}

// A row for each second of a job's life, from its row in JOBS.
void AddSeconds(JsonObject row, int64_t now_ms, const AddRow& add) {
  const bool done = StringAt(row, "state") == "DONE";
  const int64_t end = IntegerAt(row, "end_time", now_ms);
  const int64_t start = IntegerAt(row, "start_time", end);
  for (const std::string_view time : {"creation_time", "start_time", "end_time"}) {
    row[Format("job_{}", time)] = At(row, time);
  }
  const auto add_period = [&](int64_t second, int64_t slot_ms, std::string_view state) {
    row["period_start"] = second;
    row["period_slot_ms"] = slot_ms;
    row["state"] = state;
    add(row);
  };
  const std::string last_state(StringAt(row, "state"));
  SpreadOverSeconds(IntegerAt(row, "creation_time"), start, 0, [&](int64_t second, int64_t none) {
    if (second + 1000 <= start) add_period(second, none, "PENDING");
  });
  SpreadOverSeconds(start, end, IntegerAt(row, "total_slot_ms"), [&](int64_t second, int64_t part) {
    add_period(second, part, done && second + 1000 <= end ? "RUNNING" : last_state);
  });
}

template <Status (*kJobs)(const Scope&, const AddRow&)>
Status Timeline(const Scope& scope, const AddRow& add) {
  const int64_t now_ms = scope.context.services.clock.Now() / kMillisecond;
  return kJobs(scope, [&](const JsonObject& row) { AddSeconds(row, now_ms, add); });
}

#define TARN_TIMELINE_COLUMNS                                                                \
  "period_start TIMESTAMP, period_slot_ms INT64, project_id STRING, project_number INT64, "  \
  "user_email STRING, principal_subject STRING, job_id STRING, job_type STRING, "            \
  "labels ARRAY<STRUCT<key STRING, value STRING>>, statement_type STRING, priority STRING, " \
  "parent_job_id STRING, job_creation_time TIMESTAMP, job_start_time TIMESTAMP, "            \
  "job_end_time TIMESTAMP, state STRING, reservation_id STRING, "                            \
  "reservation_group_path ARRAY<STRING>, edition STRING, total_bytes_billed INT64, "         \
  "total_bytes_processed INT64, "                                                            \
  "error_result STRUCT<reason STRING, location STRING, debug_info STRING, message STRING>, " \
  "cache_hit BOOL, period_shuffle_ram_usage_ratio FLOAT64, "                                 \
  "period_estimated_runnable_units INT64, transaction_id STRING"

constexpr std::string_view kTimelineColumns = TARN_TIMELINE_COLUMNS;
constexpr std::string_view kWiderTimelineColumns =
    TARN_TIMELINE_COLUMNS ", folder_numbers ARRAY<INT64>";

// Beyond a project, the text of queries is not shown.
constexpr std::string_view kProjectColumns = TARN_JOB_COLUMNS ", query STRING";
constexpr std::string_view kWiderColumns = TARN_JOB_COLUMNS ", folder_numbers ARRAY<INT64>";

constexpr View kViews[] = {
    {"JOBS", View::kRegion, kProjectColumns, Jobs<true>},
    {"JOBS_BY_PROJECT", View::kRegion, kProjectColumns, Jobs<true>},
    {"JOBS_BY_USER", View::kRegion, kProjectColumns, Jobs<false>},
    {"JOBS_BY_FOLDER", View::kRegion, kWiderColumns, JobsAcrossProjects<false>},
    {"JOBS_BY_ORGANIZATION", View::kRegion, kWiderColumns, JobsAcrossProjects<true>},
    {"JOBS_TIMELINE", View::kRegion, kTimelineColumns, Timeline<Jobs<true>>},
    {"JOBS_TIMELINE_BY_PROJECT", View::kRegion, kTimelineColumns, Timeline<Jobs<true>>},
    {"JOBS_TIMELINE_BY_USER", View::kRegion, kTimelineColumns, Timeline<Jobs<false>>},
    {"JOBS_TIMELINE_BY_FOLDER", View::kRegion, kWiderTimelineColumns,
     Timeline<JobsAcrossProjects<false>>},
    {"JOBS_TIMELINE_BY_ORGANIZATION", View::kRegion, kWiderTimelineColumns,
     Timeline<JobsAcrossProjects<true>>},
};

}  // namespace

JsonArray LabelsOf(const JsonObject& resource) {
  JsonArray labels;
  for (const auto& label : ObjectAt(resource, "labels")) {
    labels.emplace_back(JsonObject{{"key", label.key()}, {"value", label.value()}});
  }
  return labels;
}

std::span<const View> JobViews() { return kViews; }

}  // namespace tarn::jobs::metadata
