// A master, worker or Connect server of Spark's, whose state is read from its log.
#pragma once

#include <mutex>
#include <optional>

#include "services/engines/daemon.h"
#include "services/engines/process_log.h"

namespace tarn::services::dataproc {

// Thread-safe.
class SparkProcess {
 public:
  enum class Role { kMaster, kWorker, kConnectServer };

  static Result<std::unique_ptr<SparkProcess>> Start(Role role, ChildProcess::Command command,
                                                     ProcessLog log);

  // Waits until it serves. Gives the port of a master or a Connect server.
  Result<int> AwaitReady(const std::atomic<bool>& cancelled) const;
  Daemon& daemon() const { return *daemon_; }
  Micros started() const { return started_; }

  // Of a worker: whether it runs an executor.
  bool IsBusy() const;
  // Of a master: how many executors each application wants.
  std::map<std::string, int> Requests() const;

 private:
  SparkProcess(Role role, ProcessLog log) : role_(role), log_(std::move(log)) {}
  void Hear(std::string_view line);

  const Role role_;
  const Micros started_ = SteadyNow();
  ProcessLog log_;
  mutable std::mutex mutex_;
  std::optional<int> port_;
  int executors_ = 0;
  std::map<std::string, int> requests_;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace tarn::services::dataproc
