#include "services/dataproc/query_cluster.h"

#include <algorithm>

#include "base/system.h"
#include "catalog/catalog.h"
#include "jobs/cluster/cluster.h"
#include "services/dataproc/driver.h"
#include "services/engines/accounts.h"
#include "services/engines/work_files.h"

namespace tarn::services::dataproc {
namespace {

Status CheckOwner(const catalog::Caller& caller) {
  return CheckMayRunCode(caller, "manage the Spark cluster");
}

// One application holds every worker, and the workers share the machine's cores.
Properties WithQueryDefaults(Properties properties, int workers) {
  const int cores =
      CountProperty(properties, kExecutorCores, std::max(1, MachineCores() / workers));
  properties.insert({{kExecutorCores, std::to_string(cores)},
                     {"spark.executor.memory", ExecutorMemory(cores)},
                     {"spark.driver.maxResultSize", "0"},
                     {"spark.dynamicAllocation.enabled", "false"},
                     {"spark.sql.artifact.isolation.enabled", "false"},
                     {"spark.sql.shuffle.partitions", std::to_string(2 * workers * cores)},
                     // Each read may name an endpoint of its own.
                     {"spark.hadoop.fs.gs.impl.disable.cache", "true"}});
  return properties;
}

}  // namespace

Status QueryCluster::Up(const catalog::Caller& caller, const JsonObject& request) {
  TARN_CHECK(CheckOwner(caller));
  TARN_CHECK(RefuseUnknown(request, "cluster", "project workers properties minBytes"));
  TARN_TRY(const std::optional<int64_t> count, GetInteger(request, "workers"));
  if (count < 1 || count > MostWorkers()) {
    return Invalid("A cluster on this machine has from 1 to {} workers", MostWorkers());
  }
  const int workers = static_cast<int>(*count);
  TARN_TRY(const std::optional<int64_t> min_bytes, GetInteger(request, "minBytes"));
  if (min_bytes.value_or(0) < 0) return Invalid("minBytes cannot be negative");
  TARN_TRY(const Properties properties, GetProperties(request, "properties"));
  TARN_CHECK(CheckSparkProperties(properties));
  TARN_TRY(const std::string project, GetString(request, "project"));
  JsonObject settings = request;
  settings.erase("workers");

  const std::lock_guard changing(changing_);
  if (task_ != nullptr && !task_->IsOver()) {
    if (settings != request_) {
      return MakeError(Reason::kConflict,
                       "The cluster is up with other settings; `tarn cluster down` ends it");
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(workers_, workers) != workers) status_["state"] = "STARTING";
    return Ok();
  }
  TARN_CHECK(services_.catalog.GetProject(caller, project));
  SparkOptions options{.folder = WorkFolder(services_, kQueryClusterFolder),
                       .log = DataprocLog(project, "spark", "global", {}),
                       .properties = WithQueryDefaults(properties, workers),
                       .workers = workers};
  TARN_TRY(options.account, EngineAccount(services_, caller, project, ""));
  request_ = std::move(settings);
  const std::lock_guard lock(mutex_);
  workers_ = workers;
  status_ = {{"state", "STARTING"}};
  task_ = std::make_unique<Task>([=, this](const std::atomic<bool>& cancelled) {
    const Status outcome = Run(options, min_bytes, cancelled);
    if (outcome.ok()) return;
    const std::lock_guard failing(mutex_);
    status_ = {{"state", "ERROR"}, {"detail", outcome.error().message}};
  });
  return Ok();
}

Status QueryCluster::Down(const catalog::Caller& caller) {
  TARN_CHECK(CheckOwner(caller));
  const std::lock_guard changing(changing_);
  task_.reset();
  const std::lock_guard lock(mutex_);
  status_ = {{"state", "DOWN"}};
  return Ok();
}

Result<JsonObject> QueryCluster::Describe(const catalog::Caller& caller) const {
  TARN_CHECK(CheckOwner(caller));
  const std::lock_guard lock(mutex_);
  return status_;
}

Status QueryCluster::Run(const SparkOptions& options, std::optional<int64_t> min_bytes,
                         const std::atomic<bool>& cancelled) {
  TARN_TRY(const auto spark, SparkCluster::Start(services_, options, cancelled));
  const std::string token = RandomHex(48);
  TARN_TRY(ChildProcess::Command command,
           spark->PrepareDriver(spark->folder() + "/connect",
                                {{"spark.connect.grpc.binding.address", "127.0.0.1"},
                                 {"spark.connect.grpc.binding.port", "0"},
                                 {"spark.connect.authenticate.token", token}}));
  command.arguments.insert(
      command.arguments.end(),
      {"--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"});
  TARN_TRY(const auto server, SparkProcess::Start(SparkProcess::Role::kConnectServer,
                                                  std::move(command), {services_, options.log}));
  TARN_TRY(const int port, server->AwaitReady(cancelled));
  // Spark's Python client sends a token without TLS to this name only.
  const std::string url = Format("sc://localhost:{}/;token={}", port, token);
  TARN_CHECK(spark->OfferToNotebooks({{"SPARK_REMOTE", url}}));
  TARN_CHECK(services_.cluster.Attach(url, min_bytes));
  Status outcome = Supervise(*spark, *server, url, cancelled);
  services_.cluster.Detach();
  return outcome;
}

Status QueryCluster::Supervise(SparkCluster& spark, const SparkProcess& server,
                               const std::string& url, const std::atomic<bool>& cancelled) {
  do {
    std::unique_lock lock(mutex_);
    const int count = workers_;
    lock.unlock();
    TARN_CHECK(spark.Resize(count, true));
    // One that fails to start is replaced like one that dies later.
    (void)spark.AwaitWorkers(cancelled);
    if (cancelled) return Ok();
    JsonArray workers;
    for (const pid_t pid : spark.WorkerPids()) workers.emplace_back(JsonObject{{"pid", pid}});
    lock.lock();
    if (count != workers_) continue;
    status_ = {{"state", "RUNNING"}, {"url", url}};
    status_["workers"] = std::move(workers);
  } while (!server.daemon().HasEnded(250 * kMillisecond));
  const Status outcome = server.daemon().Wait();
  return Invalid("Spark's Connect server ended. {}", outcome.ok() ? "" : outcome.error().message);
}

}  // namespace tarn::services::dataproc
