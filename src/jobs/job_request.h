// A Job resource as a client sent it, checked.
#pragma once

#include <optional>
#include <string>

#include "jobs/context.h"
#include "jobs/job_service.h"

namespace tarn::jobs {

struct JobRequest {
  JobName name;
  bool generated_id = false;
  std::string kind;          // "query", "load", "copy" or "extract"
  JsonObject configuration;  // the JobConfiguration, as it is echoed back
  bool dry_run = false;
  bool batch = false;
  std::optional<Micros> timeout;
  Parameters parameters;
  bool create_session = false;
  std::string session_id;
  // The default dataset and the connection properties, as system variables.
  std::map<std::string, Value> system_variables;

  const JsonObject& settings() const { return ObjectAt(configuration, kind); }
};

// Refuses what is malformed, and any setting that Tarn would not act on.
Result<JobRequest> ReadJobRequest(const std::string& project, JsonObject job, Micros now);

}  // namespace tarn::jobs
