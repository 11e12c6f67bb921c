// Background work: compaction, expiry, collection and refreshing materialized views.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "jobs/services.h"

namespace tarn::jobs {

// Runs on a thread of its own from construction to destruction. Thread-safe.
class Maintenance {
 public:
  explicit Maintenance(Services& services);
  ~Maintenance();

  // Does everything now, on this thread, whether or not it is due.
  Status RunAll();

 private:
  void Loop();
  Status Compact();
  Status Sweep();

  Services& services_;
  std::mutex work_mutex_;
  std::set<std::string> postponed_;  // tables that were locked when their turn came
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tarn::jobs
