// One run of Airflow's command line, whose output is kept for whoever polls it.
#pragma once

#include <mutex>

#include "base/json.h"
#include "services/engines/daemon.h"

namespace tarn::services::composer {

// Thread-safe.
class AirflowCommand {
 public:
  // `airflow` starts the environment's Airflow, and `words` follow it: "dags", "list".
  static Result<std::shared_ptr<AirflowCommand>> Start(ChildProcess::Command airflow,
                                                       const std::vector<std::string>& words);

  // A PollAirflowCommandResponse, with lines counted from 1. It waits a little for the end.
  JsonObject Poll(int64_t first_line) const;
  void Stop() { daemon_->Stop(); }
  bool HasEnded() const { return daemon_->HasEnded(); }

 private:
  AirflowCommand() = default;
  void Keep(std::string_view lines);

  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
  size_t bytes_ = 0;
  std::unique_ptr<Daemon> daemon_;  // last, since it calls Keep
};

}  // namespace tarn::services::composer
