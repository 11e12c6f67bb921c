// Cloud Logging's entries: writing them, reading them with the audit entries, and their retention.
// An entry is a LogEntry resource. All of this is thread-safe.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "catalog/access.h"
#include "catalog/registry.h"
#include "jobs/services.h"
#include "services/logging/filter.h"

namespace tarn::services::logging {

// For Tarn's own entries, such as a function's output: no access is checked, and they survive a
// crash but not power loss. Each needs a `logName`; a missing `timestamp` or `insertId` is made.
Status Record(jobs::Services& services, std::vector<JsonObject> entries);
// entries.write: all of `request`'s entries, durably, or none unless it asks for `partialSuccess`.
Status Write(jobs::Services& services, const catalog::Caller& caller, const JsonObject& request);

Result<Filter> ParseLogFilter(std::string_view text);

struct LogQuery {
  std::vector<std::string> containers;  // projects, folders or the organization: their own logs
  Filter filter;
  bool newest_first = false;
  catalog::PageRequest page;
};

// Data Access entries are left out where the caller may not read private logs.
Result<catalog::Page<JsonObject>> ListEntries(jobs::Services& services,
                                              const catalog::Caller& caller, const LogQuery& query);
// The names of the container's logs that have entries, in order.
Result<std::vector<std::string>> ListLogs(jobs::Services& services, const catalog::Caller& caller,
                                          const std::string& container);
// Removes a log's entries. An audit log cannot be deleted.
Status DeleteLog(jobs::Services& services, const catalog::Caller& caller,
                 const std::string& log_name);

// The project, folder or organization whose log holds the entry, and that log's id.
std::string_view ContainerOfEntry(const JsonObject& entry);
std::string_view LogIdOfEntry(const JsonObject& entry);

// For each source of entries, the time from which its arrivals are yet to be read.
using Watermark = std::array<Micros, 3>;
// The next entries to have arrived, of every container, moving `watermark` past them.
Result<std::vector<JsonObject>> ReadArrivals(jobs::Services& services, Watermark& watermark);

// "CONTAINER/locations/global/buckets/_Default", which exists once its retention has been set.
extern const catalog::Kind kLogBucketKind;
inline constexpr int64_t kDefaultRetentionDays = 30;
// Of Admin Activity and System Event entries, and so of the resource history.
inline constexpr int64_t kRequiredRetentionDays = 400;

// Erases what retention has passed. Reads hide it from the moment that it has.
Status Trim(jobs::Services& services);

}  // namespace tarn::services::logging
