#include "services/dataproc/spark_cluster.h"

#include <algorithm>

#include "base/system.h"
#include "services/engines/installer.h"
#include "services/engines/wiring.h"
#include "services/engines/work_files.h"

namespace tarn {
extern const std::string_view kPythonHosts;
}  // namespace tarn

namespace tarn::services::dataproc {
namespace {

using Role = SparkProcess::Role;

// Where runtime/spark/environment.yml puts them.
constexpr const char* kSparkHome = "/lib/python3.12/site-packages/pyspark";
constexpr const char* kStorageConnector =
    "/opt/trino-server/plugin/hive/hdfs/gcs-connector-hadoop3-2.2.18-shaded.jar";

// A worker that cannot start is not tried again more often than this.
constexpr Micros kReplacementPause = 10 * kSecond;

Variables SparkVariables(const std::string& prefix, const std::string& folder) {
  return {{"PATH", PathWithPrefix(prefix)},
          {"JAVA_HOME", prefix + "/lib/jvm"},
          {"PYSPARK_PYTHON", prefix + "/bin/python"},
          // Spark finds the data source there by its package's name.
          {"PYTHONPATH", Format("{0}/hosts.zip/site:{0}/hosts.zip/spark", folder)},
          // What the pinned libraries say of themselves would open every job's output.
          {"PYTHONWARNINGS", "ignore:grpcio <,ignore:This process (pid"},
          {"SPARK_HOME", prefix + kSparkHome},
          {"SPARK_SCALA_VERSION", "2.13"},
          {"SPARK_CONF_DIR", folder + "/conf"},
          {"SPARK_DIST_CLASSPATH", prefix + kStorageConnector},
          {"SPARK_LOCAL_DIRS", folder + "/scratch"},
          {"SPARK_LOCAL_IP", "127.0.0.1"},
          // A master, a worker and the launcher do too little to repay a costlier JVM.
          {"SPARK_DAEMON_MEMORY", "512m"},
          {"SPARK_DAEMON_JAVA_OPTS", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms32m"},
          {"SPARK_LAUNCHER_OPTS", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"}};
}

}  // namespace

JsonArray InstallationWarnings() {
  JsonArray warnings;
  if (!InstalledPrefix(*FindEngine("spark"))) {
    warnings.emplace_back(
        "Spark is installed first, which can take some minutes. "
        "`tarn engines install spark` does that ahead of time, and shows its progress");
  }
  return warnings;
}

Result<std::unique_ptr<SparkCluster>> SparkCluster::Start(jobs::Services& services,
                                                          SparkOptions options,
                                                          const std::atomic<bool>& cancelled) {
  std::unique_ptr<SparkCluster> cluster(new SparkCluster(services, std::move(options)));
  TARN_CHECK(cluster->Prepare(cancelled));
  if (cluster->options_.workers > 0) TARN_CHECK(cluster->StartMaster(cancelled));
  TARN_CHECK(cluster->Resize(cluster->options_.workers, false));
  TARN_CHECK(cluster->AwaitWorkers(cancelled));
  return cluster;
}

SparkCluster::~SparkCluster() {
  if (master_ != nullptr) workers_.push_back(std::move(master_));
  for (const auto& process : workers_) process->daemon().Stop();
  workers_.clear();
  RemoveWorkFolder(folder());
}

Status SparkCluster::Prepare(const std::atomic<bool>& cancelled) {
  TARN_TRY(const Environment spark, FindEngine("spark"));
  TARN_TRY(const std::string prefix, Install(spark, cancelled));
  TARN_TRY(environment_,
           MemberEnvironment(services_, "serviceAccount:" + options_.account, options_.log.project,
                             cancelled, SparkVariables(prefix, folder())));
  fixed_ = FixedProperties(RandomHex(64), environment_["STORAGE_EMULATOR_HOST"]);
  fixed_["spark.master"] = "local[*]";
  if (options_.workers == 0) fixed_["spark.dynamicAllocation.enabled"] = "false";
  RemoveWorkFolder(folder());
  TARN_CHECK(WriteWorkFile(folder() + "/hosts.zip", kPythonHosts));
  return WriteSparkConfiguration(folder() + "/conf", WithProperties({}));
}

Properties SparkCluster::WithProperties(Properties own) const {
  Properties properties = fixed_;
  properties.merge(own);
  properties.insert(options_.properties.begin(), options_.properties.end());
  properties.merge(DefaultProperties());
  if (options_.workers == 0)
    properties.emplace("spark.driver.memory", ExecutorMemory(MachineCores()));
  properties.insert(
      {{kExecutorCores, "1"}, {"spark.hadoop.fs.gs.project.id", options_.log.project}});
  return properties;
}

Result<std::unique_ptr<SparkProcess>> SparkCluster::StartClass(
    Role role, const char* name, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {environment_.at("SPARK_HOME") + "/bin/spark-class", name,
                                       "--host", "127.0.0.1", "--port", "0", "--webui-port", "0"});
  return SparkProcess::Start(role, {std::move(arguments), environment_, folder()},
                             {services_, options_.log});
}

Status SparkCluster::StartMaster(const std::atomic<bool>& cancelled) {
  TARN_TRY(master_, StartClass(Role::kMaster, "org.apache.spark.deploy.master.Master", {}));
  TARN_TRY(const int port, master_->AwaitReady(cancelled));
  fixed_["spark.master"] = Format("spark://127.0.0.1:{}", port);
  return Ok();
}

// Only its cores limit what a worker takes on, so no job waits for ever for memory.
Status SparkCluster::AddWorker() {
  const int cores = CountProperty(options_.properties, kExecutorCores, 1);
  TARN_TRY(auto worker,
           StartClass(Role::kWorker, "org.apache.spark.deploy.worker.Worker",
                      {"--cores", std::to_string(cores), "--memory", "1024g", "--work-dir",
                       Format("worker-{}", workers_started_++), fixed_.at("spark.master")}));
  workers_.push_back(std::move(worker));
  return Ok();
}

Status SparkCluster::Resize(int count, bool interrupt) {
  if (master_ != nullptr && master_->daemon().HasEnded()) return Invalid("Spark's master ended");
  std::erase_if(workers_, [](const auto& worker) {
    return worker->daemon().HasEnded() && SteadyNow() - worker->started() > kReplacementPause;
  });
  while (std::ssize(workers_) > count) {
    auto leaving = std::ranges::find_if_not(workers_, &SparkProcess::IsBusy);
    if (leaving == workers_.end() && !interrupt) break;
    workers_.erase(leaving == workers_.end() ? leaving - 1 : leaving);
  }
  while (std::ssize(workers_) < count) TARN_CHECK(AddWorker());
  return Ok();
}

Status SparkCluster::AwaitWorkers(const std::atomic<bool>& cancelled) const {
  for (const auto& worker : workers_) TARN_CHECK(worker->AwaitReady(cancelled));
  return Ok();
}

std::vector<pid_t> SparkCluster::WorkerPids() const {
  std::vector<pid_t> pids;
  for (const auto& worker : workers_) {
    if (!worker->daemon().HasEnded()) pids.push_back(worker->daemon().pid());
  }
  return pids;
}

int SparkCluster::Demand() const {
  if (master_ == nullptr) return 0;
  int64_t wanted = 0;
  for (const auto& [application, executors] : master_->Requests()) wanted += executors;
  const int64_t busy = std::ranges::count_if(workers_, &SparkProcess::IsBusy);
  return static_cast<int>(std::min<int64_t>(std::max(wanted, busy), INT32_MAX));
}

Result<ChildProcess::Command> SparkCluster::PrepareDriver(const std::string& folder,
                                                          Properties properties,
                                                          const Properties& log_levels) const {
  ChildProcess::Command command{
      {environment_.at("SPARK_HOME") + "/bin/spark-submit"}, environment_, folder + "/work"};
  command.environment["SPARK_CONF_DIR"] = folder + "/conf";
  TARN_CHECK(MakeWorkFolder(command.folder));
  TARN_CHECK(
      WriteSparkConfiguration(folder + "/conf", WithProperties(std::move(properties)), log_levels));
  return command;
}

Status SparkCluster::OfferToNotebooks(Variables extra) const {
  TARN_TRY(ChildProcess::Command driver, PrepareDriver(folder() + "/notebook", {}));
  extra.merge(driver.environment);
  JsonObject json;
  for (const auto& [name, value] : extra) json[name] = value;
  return WriteWorkFile(folder() + kNotebookFile, ToText(json));
}

}  // namespace tarn::services::dataproc
