// The parts of the benchmark. Each prints its own tables.
#pragma once

#include <string>
#include <string_view>

namespace tarn {

// The files of bench/workloads/.
extern const std::string_view kBookingsWorkload;
extern const std::string_view kTaxiWorkload;
extern const std::string_view kVisitsWorkload;
extern const std::string_view kParcelsWorkload;
extern const std::string_view kTpchWorkload;
extern const std::string_view kFunctionsWorkload;

namespace bench {

struct Settings {
  int64_t rows = 10'000'000;
  std::string folder;  // does not exist, and must not afterwards
  // If set, workloads' tables stay in this folder, and are found there by later runs.
  std::string keep;
  std::string only;

  // Whether to run the query, or the scenario, of this name.
  bool Wants(std::string_view name) const { return name.find(only) != std::string_view::npos; }
};

// What a test suite feels: start-up, memory, small queries, a test's cycle, many clients.
void SmallWork(const Settings& settings);
// A workload's queries, on their first run after a restart and then warm.
void Queries(std::string_view workload, int64_t rows, const Settings& settings);
// Loads, CREATE AS SELECT, DML and clones.
void Writes(const Settings& settings);
// insertAll, paging and objects.
void Transfers(const Settings& settings);
// The Storage Read and Write APIs.
void Streams(const Settings& settings);
// Other features, at a usual size and at ten times that.
void Scaling(const Settings& settings);
// How reservations share the machine, and how soon a function acts on an upload.
void Automation(const Settings& settings);
// What access checks and audit entries add to a small query.
void AccessChecks(const Settings& settings);
// Memory, descriptors, disk and latency over half an hour of mixed work.
void Soak(const Settings& settings);
// The workloads on a Spark cluster of two workers, beside the local engine.
void Distributed(const Settings& settings);

}  // namespace bench
}  // namespace tarn
