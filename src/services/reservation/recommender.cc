#include "services/reservation/recommender.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "engine/engine.h"
#include "jobs/job_record.h"
#include "jobs/slots/slots.h"
#include "jobs/slots/usage.h"

namespace tarn::services::reservation {
namespace {

constexpr Micros kWindow = 30 * kDay;
constexpr int64_t kSlotStep = 50;
// A committed slot costs about this fraction of an autoscaled one, so it pays only if it is busy
// for that much of the time.
constexpr double kCommitmentPrice = 0.8;
constexpr double kPeakRank = 0.99;
// Use cannot be seen above a ceiling, so a reservation that was held at its own is given more.
constexpr double kHeadroom = 1.2;

struct Workload {
  SlotAdvice advice;
  int64_t first_second_ms = INT64_MAX;
  std::unordered_map<int64_t, int64_t> slot_ms_by_second;

  void Add(const JsonObject& statistics) {
    ++advice.jobs;
    advice.slot_ms += IntegerAt(statistics, "totalSlotMs");
    jobs::SpreadOverSeconds(IntegerAt(statistics, "startTime"), IntegerAt(statistics, "endTime"),
                            IntegerAt(statistics, "totalSlotMs"),
                            [&](int64_t second, int64_t part) {
                              first_second_ms = std::min(first_second_ms, second);
                              if (part > 0) slot_ms_by_second[second] += part;
                            });
  }
};

// A few at a time, so that commits need not wait for the whole reading.
Status VisitJobs(jobs::Services& services, const std::string& project, Micros since,
                 const std::function<void(const jobs::JobRecord&)>& visit) {
  constexpr int kJobsAtOnce = 200;
  std::string from;
  do {
    int seen = 0;
    TARN_CHECK(jobs::JobLog(services.meta)
                   .Scan(project, std::exchange(from, ""), std::nullopt,
                         [&](std::string_view token, const jobs::JobRecord& job) {
                           if (job.created < since) return false;
                           if (++seen > kJobsAtOnce) from = token;
                           if (from.empty()) visit(job);
                           return from.empty();
                         }));
  } while (!from.empty());
  return Ok();
}

SlotAdvice Advise(const Workload& workload, Micros now, size_t threads) {
  SlotAdvice advice = workload.advice;
  const auto machine = static_cast<double>(advice.machine_slots);
  std::vector<double> busy;  // the slots in use in each second that had work, the most first
  for (const auto& [second, slot_ms] : workload.slot_ms_by_second) {
    const double cores = static_cast<double>(slot_ms) / 1000;
    busy.push_back(std::min(cores / static_cast<double>(threads), 1.0) * machine);
  }
  std::ranges::sort(busy, std::greater());
  const auto at = [&](double rank) {
    return rank < static_cast<double>(busy.size()) ? busy[static_cast<size_t>(rank)] : 0;
  };
  const int64_t seconds = (now / kMillisecond - workload.first_second_ms) / 1000 + 1;
  const double steady = at(static_cast<double>(seconds) * kCommitmentPrice);
  const double peak = at(static_cast<double>(busy.size()) * (1 - kPeakRank));
  const double steps = std::ceil(std::min(peak * kHeadroom, machine) / kSlotStep);
  advice.peak_slots = std::llround(peak);
  advice.baseline = static_cast<int64_t>(steady / kSlotStep) * kSlotStep;
  advice.autoscale = std::max<int64_t>(std::llround(steps), 1) * kSlotStep - advice.baseline;
  return advice;
}

}  // namespace

Result<std::vector<SlotAdvice>> RecommendSlots(jobs::Services& services, const std::string& project,
                                               const std::string& location) {
  const std::string home = Format("projects/{}/locations/{}", project, ToLower(location));
  const int64_t machine = std::max<int64_t>(jobs::CapacityOf(services.resources, home).machine, 1);
  std::map<std::string, Workload, std::less<>> workloads;  // by the jobs' `reservation_id`
  workloads[""].advice.machine_slots = jobs::kOnDemandSlots;
  for (const catalog::ResourcePtr& one : services.resources.List(home + "/reservations").items) {
    workloads[jobs::ReservationId(one->name)].advice = {.reservation = one,
                                                        .machine_slots = machine};
  }
  const Micros now = services.clock.Now();
  const auto count = [&](const jobs::JobRecord& job) {
    const JsonObject& statistics = ObjectAt(job.resource, "statistics");
    const auto found = workloads.find(StringAt(statistics, "reservation_id"));
    // A script's time is its children's.
    if (found == workloads.end() || (found->first.empty() && job.name.project != project) ||
        !job.done() || !statistics.contains("startTime") || statistics.contains("numChildJobs") ||
        !EqualsIgnoreCase(job.name.location, location)) {
      return;
    }
    found->second.Add(statistics);
  };
  for (const catalog::ResourcePtr& any : services.resources.List("projects").items) {
    if (workloads.size() == 1 && any->id() != project) continue;
    TARN_CHECK(VisitJobs(services, std::string(any->id()), now - kWindow, count));
  }
  std::vector<SlotAdvice> advice;
  for (const auto& [id, workload] : workloads) {
    if (workload.advice.slot_ms == 0) continue;
    advice.push_back(Advise(workload, now, services.engine.threads()));
  }
  return advice;
}

}  // namespace tarn::services::reservation
