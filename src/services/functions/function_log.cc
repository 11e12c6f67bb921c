#include "services/functions/function_log.h"

#include <algorithm>

#include "base/system.h"
#include "services/logging/log_store.h"

namespace tarn::services {
namespace {

// A function that prints without end must not fill the disk.
constexpr size_t kMostBytes = 16 << 20;
constexpr size_t kBytesOfAnEntry = 400;
constexpr std::string_view kSeverities[] = {"DEBUG", "INFO",     "NOTICE", "WARNING",
                                            "ERROR", "CRITICAL", "ALERT",  "EMERGENCY"};

void SetPayload(JsonObject& entry, std::string line) {
  if (!IsValidUtf8(line))
    std::ranges::replace_if(line, [](char c) { return (c & 0x80) != 0; }, '?');
  Result<JsonObject> fields = ParseJsonObject(line);
  if (!line.starts_with('{') || !fields.ok()) {
    entry["textPayload"] = line;
    return;
  }
  const std::string severity = ToUpper(StringAt(*fields, "severity"));
  if (std::ranges::count(kSeverities, severity) > 0) {
    entry["severity"] = severity;
    fields->erase("severity");
  }
  if (fields->size() == 1 && !StringAt(*fields, "message").empty()) {
    entry["textPayload"] = StringAt(*fields, "message");
  } else {
    entry["jsonPayload"] = *std::move(fields);
  }
}

}  // namespace

void FunctionLog::Printed(std::string_view lines, bool is_error) {
  if (bytes_ > kMostBytes) return;
  std::vector<JsonObject> entries;
  for (const std::string_view line : Split(lines, '\n')) {
    if (line.empty()) continue;
    bytes_ += line.size() + kBytesOfAnEntry;
    SetPayload(entries.emplace_back(Entry(is_error ? "stderr" : "stdout", "DEFAULT")),
               std::string(line));
  }
  Write(std::move(entries));
  if (bytes_ > kMostBytes) Failure("The execution printed too much; the rest is not logged");
}

void FunctionLog::Failure(std::string_view message) const {
  JsonObject entry = Entry("varlog%2Fsystem", "ERROR");
  SetPayload(entry, std::string(message));
  Write({std::move(entry)});
}

JsonObject FunctionLog::Entry(std::string_view log, std::string_view severity) const {
  JsonObject entry{
      {"logName", Format("projects/{}/logs/run.googleapis.com%2F{}", function_.project, log)},
      {"severity", severity}};
  JsonObject& resource = MutableObject(entry, "resource");
  resource["type"] = "cloud_run_revision";
  resource["labels"] = JsonObject{{"project_id", function_.project},
                                  {"location", function_.location},
                                  {"service_name", function_.service},
                                  {"revision_name", function_.revision}};
  JsonObject& labels = MutableObject(entry, "labels");
  labels["goog-managed-by"] = "cloudfunctions";
  if (!execution_.empty()) labels["execution_id"] = execution_;
  return entry;
}

void FunctionLog::Write(std::vector<JsonObject> entries) const {
  const Status status = logging::Record(services_, std::move(entries));
  if (!status.ok())
    Log(Severity::kWarning, "A function's log is incomplete: " + status.error().message);
}

}  // namespace tarn::services
