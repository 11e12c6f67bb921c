// What a transfer config can run: a query, a copy of a dataset, or a load from a bucket.
#pragma once

#include <span>

#include "services/transfer/run.h"

namespace tarn::services::transfer {

inline constexpr std::string_view kScheduledQuery = "scheduled_query";
inline constexpr std::string_view kDefaultSchedule = "every 24 hours";

struct DataSource {
  std::string_view id;
  std::string_view display_name;
  Micros shortest_interval;
  // Checks a TransferConfig's `params` and destination.
  Status (*check)(const JsonObject& config);
  Status (*run)(Run& run);
};

std::span<const DataSource> DataSources();
// `notImplemented` for any other.
Result<const DataSource*> FindDataSource(std::string_view id);
Status RunDataSource(Run& run);

// @run_time and @run_date, as a job's `queryParameters`.
JsonArray RunTimeParameters(Micros time);

}  // namespace tarn::services::transfer
