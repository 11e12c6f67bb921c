// What a child process prints, as entries of Cloud Logging.
#pragma once

#include "base/json.h"
#include "jobs/services.h"

namespace tarn::services {

// Past 16 MiB it logs no more, lest a process fill the disk. Its own failures go to the server's
// log. Not thread-safe.
class ProcessLog {
 public:
  // What goes in each entry.
  struct Source {
    std::string project;
    JsonObject resource;  // `type` and `labels`
    JsonObject labels;
    // The ids of the logs, percent-encoded, of standard output, standard error and Tarn's words.
    std::string output_log;
    std::string error_log;
    std::string system_log;
  };

  ProcessLog(jobs::Services& services, Source source)
      : services_(services), source_(std::move(source)) {}

  // An entry for each line. One that is a JSON object is structured, and may give its `severity`.
  void Printed(std::string_view lines, bool is_error);
  // Tarn's own word on the process.
  void Failure(std::string_view message) const;

 private:
  JsonObject Entry(std::string_view log, std::string_view severity, std::string_view line) const;
  void Write(std::vector<JsonObject> entries) const;

  jobs::Services& services_;
  const Source source_;
  size_t bytes_ = 0;
};

}  // namespace tarn::services
