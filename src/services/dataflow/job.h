// A Dataflow job's record: the resource "projects/P/dataflowJobs/ID", whose document is the API's
// summary of the Job, and its entries in Cloud Logging.
#pragma once

#include "catalog/registry.h"
#include "services/engines/process_log.h"

namespace tarn::services::dataflow {

inline constexpr catalog::Kind kJobKind{"Job", "dataflow.jobs"};

inline constexpr std::string_view kPending = "JOB_STATE_PENDING";
inline constexpr std::string_view kRunning = "JOB_STATE_RUNNING";
inline constexpr std::string_view kCancelling = "JOB_STATE_CANCELLING";
inline constexpr std::string_view kDraining = "JOB_STATE_DRAINING";
inline constexpr std::string_view kDone = "JOB_STATE_DONE";
inline constexpr std::string_view kFailed = "JOB_STATE_FAILED";
inline constexpr std::string_view kCancelled = "JOB_STATE_CANCELLED";
inline constexpr std::string_view kDrained = "JOB_STATE_DRAINED";

std::string JobCollection(std::string_view project);
std::string_view StateOf(const JsonObject& job);
bool HasEnded(const JsonObject& job);
void SetState(JsonObject& job, std::string_view state, Micros now);

// Takes in what the job's process says of its pipeline. A first pipeline makes the job running.
void ApplyReport(catalog::Resource& job, const JsonObject& report, Micros now);

// The Job with its graph, and its JobMetrics.
JsonObject DescribeJob(const catalog::Resource& job);
JsonObject JobMetrics(const catalog::Resource& job);

ProcessLog::Source LogOf(const JsonObject& job);
// Tarn's own words on a job, which the API calls its messages. ProcessLog::Failure adds errors.
void AddMessage(jobs::Services& services, const JsonObject& job, std::string_view text);
// The JobMessages, oldest first. It checks no access.
Result<JsonArray> ListMessages(jobs::Services& services, const JsonObject& job);

}  // namespace tarn::services::dataflow
