// Which tables and files each table was made from, as the records of jobs tell.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "catalog/access.h"
#include "jobs/services.h"

namespace tarn::services::lineage {

struct Period {
  Micros start = INT64_MAX;
  Micros end = 0;
};

// Data went from `source` to `target`. Each is a fully qualified name: "bigquery:p.d.t", or
// "gcs:bucket.`path/file.csv`".
struct Link {
  std::string id;
  std::string source;
  std::string target;
  Period period;
  std::map<std::string, Period> processes;  // the jobs that made it, by ProcessName
};

// A job, as the Data Lineage API names it.
std::string ProcessName(std::string_view project, std::string_view location, std::string_view job);

// The links that jobs in `location` have made in the last 30 days, ordered by id. It reads the jobs
// of every project whose lineage `caller` may see. Data that passed through a temporary table is
// linked to where it came from.
Result<std::vector<Link>> FindLinks(jobs::Services& services, const catalog::Caller& caller,
                                    std::string_view location);

// True if the two names differ at most in their backticks.
bool SameEntity(std::string_view a, std::string_view b);

}  // namespace tarn::services::lineage
