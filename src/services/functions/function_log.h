// A function's entries in Cloud Logging, labelled as Cloud Run labels them.
#pragma once

#include "jobs/services.h"
#include "services/functions/definition.h"

namespace tarn::services {

// The log of one execution, or of none if `execution` is empty. Failures go to the server's log.
class FunctionLog {
 public:
  FunctionLog(jobs::Services& services, const FunctionDefinition& function,
              std::string execution = {})
      : services_(services), function_(function), execution_(std::move(execution)) {}

  // An entry for each line. One that is a JSON object is structured, and may give its `severity`.
  void Printed(std::string_view lines, bool is_error);
  // Tarn's own word on the function.
  void Failure(std::string_view message) const;

 private:
  JsonObject Entry(std::string_view log, std::string_view severity) const;
  void Write(std::vector<JsonObject> entries) const;

  jobs::Services& services_;
  const FunctionDefinition& function_;
  const std::string execution_;
  size_t bytes_ = 0;
};

}  // namespace tarn::services
