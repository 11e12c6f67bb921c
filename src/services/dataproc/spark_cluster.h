// A standalone Spark on this machine, wired to Tarn as a service account.
#pragma once

#include "services/dataproc/spark_process.h"
#include "services/dataproc/spark_settings.h"

namespace tarn::services::dataproc {

// In a cluster's folder: a JSON object of the variables with which a notebook uses the cluster.
inline constexpr const char* kNotebookFile = "/notebook.json";

// The `warnings` of an operation that needs Spark: that it must be installed first, if it must.
JsonArray InstallationWarnings();

struct SparkOptions {
  std::string folder;  // absolute; emptied first, and removed with the cluster
  std::string account;
  ProcessLog::Source log;  // whose `project` is the cluster's too
  Properties properties;   // checked; `spark.executor.cores` is also the size of a worker
  int workers = 0;         // with none there is no master either: each driver works alone
};

// Its processes end when it goes. Drivers may be prepared on any thread; the other methods are for
// one thread at a time.
class SparkCluster {
 public:
  // Installs Spark if need be, and waits until the workers have joined.
  static Result<std::unique_ptr<SparkCluster>> Start(jobs::Services& services, SparkOptions options,
                                                     const std::atomic<bool>& cancelled);
  ~SparkCluster();

  // Starts and stops workers until there are `count`, replacing any that died. Idle ones go first,
  // and busy ones only if `interrupt`. Fails if the master has ended.
  Status Resize(int count, bool interrupt);
  Status AwaitWorkers(const std::atomic<bool>& cancelled) const;
  std::vector<pid_t> WorkerPids() const;
  // How many workers the applications could use now, and whether there is any application.
  int Demand() const;
  bool IsInUse() const { return master_ != nullptr && !master_->Requests().empty(); }

  const std::string& folder() const { return options_.folder; }
  // A `spark-submit`, to which its arguments are yet to be added. It runs in `folder`, which is
  // made, and has `properties` over the cluster's.
  Result<ChildProcess::Command> PrepareDriver(const std::string& folder, Properties properties,
                                              const Properties& log_levels = {}) const;
  // Writes kNotebookFile, with `extra` too.
  Status OfferToNotebooks(Variables extra = {}) const;

 private:
  SparkCluster(jobs::Services& services, SparkOptions options)
      : services_(services), options_(std::move(options)) {}

  Status Prepare(const std::atomic<bool>& cancelled);
  Status StartMaster(const std::atomic<bool>& cancelled);
  Status AddWorker();
  Result<std::unique_ptr<SparkProcess>> StartClass(SparkProcess::Role role, const char* name,
                                                   std::vector<std::string> arguments) const;
  // The cluster's properties, with `own` over those that may be overridden.
  Properties WithProperties(Properties own) const;

  jobs::Services& services_;
  const SparkOptions options_;
  Variables environment_;
  Properties fixed_;
  std::unique_ptr<SparkProcess> master_;
  std::vector<std::unique_ptr<SparkProcess>> workers_;
  int workers_started_ = 0;
};

}  // namespace tarn::services::dataproc
