#include "services/dataflow/job.h"

#include "base/system.h"
#include "catalog/names.h"
#include "services/logging/log_store.h"

namespace tarn::services::dataflow {
namespace {

std::string MessageLog(const JsonObject& job) {
  return Format("projects/{}/logs/{}", StringAt(job, "projectId"), LogOf(job).system_log);
}

}  // namespace

std::string JobCollection(std::string_view project) {
  return catalog::ProjectResource(project) + "/dataflowJobs";
}

std::string_view StateOf(const JsonObject& job) { return StringAt(job, "currentState"); }

bool HasEnded(const JsonObject& job) {
  const std::string_view state = StateOf(job);
  return state == kDone || state == kFailed || state == kCancelled || state == kDrained;
}

void SetState(JsonObject& job, std::string_view state, Micros now) {
  job["currentState"] = state;
  job["currentStateTime"] = FormatRfc3339(now);
}

void ApplyReport(catalog::Resource& job, const JsonObject& report, Micros now) {
  if (!report.contains("graph")) return;
  job.internal["graph"] = ArrayAt(report, "graph");
  job.internal["metrics"] = ArrayAt(report, "metrics");
  JsonObject& document = job.document;
  document["name"] = StringAt(report, "name");
  document["type"] = BoolAt(report, "streaming") ? "JOB_TYPE_STREAMING" : "JOB_TYPE_BATCH";
  for (const auto& [key, value] : ObjectAt(report, "labels")) {
    MutableObject(document, "labels")[key] = value.is_string() ? value : Json(ToText(value));
  }
  MutableObject(document, "jobMetadata")["sdkVersion"] = JsonObject{
      {"version", StringAt(report, "sdk")}, {"versionDisplayName", "Apache Beam SDK for Python"}};
  if (StateOf(document) != kPending) return;
  SetState(document, kRunning, now);
  document["startTime"] = FormatRfc3339(now);
}

JsonObject DescribeJob(const catalog::Resource& job) {
  JsonObject json = job.document;
  MutableObject(json, "pipelineDescription")["originalPipelineTransform"] =
      ArrayAt(job.internal, "graph");
  return json;
}

JsonObject JobMetrics(const catalog::Resource& job) {
  JsonObject json{{"metricTime", FormatRfc3339(job.updated)}};
  json["metrics"] = ArrayAt(job.internal, "metrics");
  return json;
}

ProcessLog::Source LogOf(const JsonObject& job) {
  JsonObject resource{{"type", "dataflow_step"}};
  resource["labels"] = JsonObject{{"project_id", StringAt(job, "projectId")},
                                  {"region", StringAt(job, "location")},
                                  {"job_id", StringAt(job, "id")},
                                  {"job_name", StringAt(job, "name")},
                                  {"step_id", ""}};
  return {.project = std::string(StringAt(job, "projectId")),
          .resource = std::move(resource),
          .output_log = "dataflow.googleapis.com%2Fworker",
          .error_log = "dataflow.googleapis.com%2Fworker",
          .system_log = "dataflow.googleapis.com%2Fjob-message"};
}

void AddMessage(jobs::Services& services, const JsonObject& job, std::string_view text) {
  JsonObject entry{{"logName", MessageLog(job)}, {"severity", "INFO"}, {"textPayload", text}};
  entry["resource"] = LogOf(job).resource;
  if (const Status status = logging::Record(services, {std::move(entry)}); !status.ok())
    Log(Severity::kWarning, "A Dataflow job's log is incomplete: " + status.error().message);
}

Result<JsonArray> ListMessages(jobs::Services& services, const JsonObject& job) {
  logging::LogQuery query{.containers = {catalog::ProjectResource(StringAt(job, "projectId"))}};
  TARN_TRY(query.filter, logging::ParseLogFilter(Format(
                             R"(logName="{}" resource.labels.job_id="{}" timestamp>="{}")",
                             MessageLog(job), StringAt(job, "id"), StringAt(job, "createTime"))));
  query.page.size = 1000;
  JsonArray messages;
  do {
    TARN_TRY(const auto page, logging::ListEntries(services, catalog::Caller::Owner(), query));
    for (const JsonObject& entry : page.items) {
      const bool is_error = StringAt(entry, "severity") == "ERROR";
      messages.emplace_back(
          JsonObject{{"id", StringAt(entry, "insertId")},
                     {"time", StringAt(entry, "timestamp")},
                     {"messageText", StringAt(entry, "textPayload")},
                     {"messageImportance", is_error ? "JOB_MESSAGE_ERROR" : "JOB_MESSAGE_BASIC"}});
    }
    query.page.token = page.next_token;
  } while (!query.page.token.empty());
  return messages;
}

}  // namespace tarn::services::dataflow
