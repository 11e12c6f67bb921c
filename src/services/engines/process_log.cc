#include "services/engines/process_log.h"

#include <algorithm>

#include "base/system.h"
#include "services/engines/wiring.h"
#include "services/logging/log_store.h"

namespace tarn::services {
namespace {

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

void ProcessLog::Printed(std::string_view lines, bool is_error) {
  if (bytes_ > kMostBytes) return;
  std::vector<JsonObject> entries;
  for (const std::string_view line : Split(lines, '\n')) {
    if (line.empty()) continue;
    bytes_ += line.size() + kBytesOfAnEntry;
    entries.push_back(Entry(is_error ? source_.error_log : source_.output_log, "DEFAULT", line));
  }
  Write(std::move(entries));
  if (bytes_ > kMostBytes) Failure("The execution printed too much; the rest is not logged");
}

void ProcessLog::Failure(std::string_view message) const {
  Write({Entry(source_.system_log, "ERROR", message)});
}

JsonObject ProcessLog::Entry(std::string_view log, std::string_view severity,
                             std::string_view line) const {
  JsonObject entry{{"logName", Format("projects/{}/logs/{}", source_.project, log)},
                   {"severity", severity}};
  entry["resource"] = source_.resource;
  if (!source_.labels.empty()) entry["labels"] = source_.labels;
  SetPayload(entry, HideTokens(line));
  return entry;
}

void ProcessLog::Write(std::vector<JsonObject> entries) const {
  const Status status = logging::Record(services_, std::move(entries));
  if (!status.ok())
    Log(Severity::kWarning, "A process's log is incomplete: " + status.error().message);
}

}  // namespace tarn::services
