// Sizing reservations from the measured CPU time of the last 30 days' jobs.
#pragma once

#include <string>
#include <vector>

#include "catalog/resource_store.h"
#include "jobs/services.h"

namespace tarn::services::reservation {

struct SlotAdvice {
  catalog::ResourcePtr reservation;  // nullptr for the project's jobs that ran on demand
  int64_t jobs = 0;
  int64_t slot_ms = 0;
  int64_t machine_slots = 0;  // how many stand for the whole machine
  int64_t peak_slots = 0;     // what 99% of the seconds with work stayed within
  int64_t baseline = 0;
  int64_t autoscale = 0;
};

// Advice for each of the project's reservations in `location` that has run jobs, and for the
// project's on-demand jobs there. It checks no access.
Result<std::vector<SlotAdvice>> RecommendSlots(jobs::Services& services, const std::string& project,
                                               const std::string& location);

}  // namespace tarn::services::reservation
