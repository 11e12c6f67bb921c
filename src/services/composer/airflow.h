// An environment's Airflow, kept running and supplied with its code by a thread of its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "services/composer/airflow_command.h"
#include "services/composer/environment.h"

namespace tarn::services::composer {

// Neither while Airflow first starts. A failure stands until it has been started again.
struct Health {
  int port = 0;  // of its web interface, while it runs
  std::string failure;
};

// Thread-safe.
class Airflow {
 public:
  Airflow(jobs::Services& services, catalog::ResourcePtr environment, std::string folder);
  ~Airflow() { Shut(); }

  const catalog::Resource& environment() const { return *environment_; }
  Micros started() const { return started_; }
  // Waits up to `patience` for it to have run or failed.
  Health AwaitHealth(Micros patience = 0) const;

  // Gives the command's id. The last few commands can be found by theirs.
  Result<std::string> Execute(const std::vector<std::string>& words);
  Result<std::shared_ptr<AirflowCommand>> FindCommand(const std::string& id) const;

  // Stop returns at once. Shut, for one thread at a time, waits until no process is left.
  void Stop();
  void Shut();

 private:
  void KeepRunning();
  Status RunOnce();
  void SetHealth(Health health);

  jobs::Services& services_;
  const catalog::ResourcePtr environment_;
  const PythonHost host_;
  const Micros started_ = SteadyNow();
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Health health_;
  ChildProcess::Command command_;
  std::deque<std::pair<std::string, std::shared_ptr<AirflowCommand>>> commands_;
  std::thread thread_;
};

}  // namespace tarn::services::composer
