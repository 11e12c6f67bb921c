// A cluster's settings: which are taken, and those that Tarn acts on.
#pragma once

#include "services/dataproc/autoscaling.h"
#include "services/dataproc/records.h"
#include "services/dataproc/spark_settings.h"

namespace tarn::services::dataproc {

// When a cluster deletes or stops itself.
struct Deadline {
  bool HasPassed(Micros now, std::optional<Micros> idle_since) const;

  std::optional<Micros> at;
  std::optional<Micros> after_idle;
};

struct ClusterConfig {
  // Checks the `config` of a Cluster document.
  static Result<ClusterConfig> Read(const JsonObject& cluster);

  WorkerCounts workers;  // none for a single node
  Properties properties;
  int most_running_jobs = 0;
  std::string account;
  std::string bucket;
  std::string policy;  // the name of its autoscaling policy, if it has one
  Deadline deletion;
  Deadline stop;
};

// Checks a cluster that is being made or changed, and fills in what it leaves open, but for its
// account and bucket. An age limit becomes a time, counted from `now`.
Status CompleteCluster(const catalog::ResourceStore& resources, Resource& cluster, Micros now);

void SetWorkers(JsonObject& cluster, WorkerCounts workers);
// Since when it has had no work, or nothing while it has some.
std::optional<Micros> IdleSince(const Resource& cluster);
void SetIdleSince(Resource& cluster, std::optional<Micros> time);

}  // namespace tarn::services::dataproc
