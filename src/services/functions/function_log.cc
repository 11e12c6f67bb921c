#include "services/functions/function_log.h"

namespace tarn::services {

ProcessLog FunctionLog(jobs::Services& services, const FunctionDefinition& function,
                       std::string_view execution) {
  ProcessLog::Source source{.project = function.project,
                            .output_log = "run.googleapis.com%2Fstdout",
                            .error_log = "run.googleapis.com%2Fstderr",
                            .system_log = "run.googleapis.com%2Fvarlog%2Fsystem"};
  source.resource["type"] = "cloud_run_revision";
  source.resource["labels"] = JsonObject{{"project_id", function.project},
                                         {"location", function.location},
                                         {"service_name", function.service},
                                         {"revision_name", function.revision}};
  source.labels["goog-managed-by"] = "cloudfunctions";
  if (!execution.empty()) source.labels["execution_id"] = execution;
  return {services, std::move(source)};
}

}  // namespace tarn::services
