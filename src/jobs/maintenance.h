// Background work: compaction, expiry, collection and refreshing materialized views.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/periodic.h"
#include "base/result.h"
#include "jobs/services.h"

namespace tarn::jobs {

// Runs on a thread of its own from construction to destruction. Thread-safe.
class Maintenance {
 public:
  explicit Maintenance(Services& services);

  // Does everything now, on this thread, whether or not it is due.
  Status RunAll();

 private:
  void Tick();
  Status Compact();
  Status Sweep();

  Services& services_;
  std::mutex work_mutex_;
  std::set<std::string> postponed_;  // tables that were locked when their turn came
  int64_t ticks_ = 0;
  Periodic ticker_;
};

}  // namespace tarn::jobs
