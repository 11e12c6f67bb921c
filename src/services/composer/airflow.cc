#include "services/composer/airflow.h"

#include <algorithm>

#include "base/periodic.h"
#include "base/system.h"
#include "services/composer/code_mirror.h"

namespace tarn::services::composer {
namespace {

constexpr Micros kShortestPause = 2 * kSecond;
constexpr Micros kLongestPause = 10 * kMinute;
constexpr size_t kMostCommands = 16;

}  // namespace

Airflow::Airflow(jobs::Services& services, catalog::ResourcePtr environment, std::string folder)
    : services_(services),
      environment_(std::move(environment)),
      host_(HostOf(*environment_, std::move(folder))),
      thread_(&Airflow::KeepRunning, this) {}

void Airflow::Stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  for (const auto& [id, command] : commands_) command->Stop();
  changed_.notify_all();
}

void Airflow::Shut() {
  Stop();
  if (thread_.joinable()) thread_.join();
  const std::lock_guard lock(mutex_);
  commands_.clear();
}

void Airflow::KeepRunning() {
  const ProcessLog log(services_, host_.log);
  CodeMirror mirror(services_, std::string(BucketOf(*environment_)), host_.folder + "/gcs", log);
  mirror.Update();
  const Periodic mirroring(kSecond, [&] { mirror.Update(); });
  for (Micros pause = kShortestPause; !stopping_; pause = std::min(2 * pause, kLongestPause)) {
    const Micros start = SteadyNow();
    const Status outcome = RunOnce();
    if (stopping_) return;
    const std::string failure = outcome.ok() ? "Airflow ended" : outcome.error().message;
    log.Failure(failure);
    SetHealth({.failure = failure});
    if (SteadyNow() - start > kLongestPause) pause = kShortestPause;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::microseconds(pause), [this] { return stopping_.load(); });
  }
}

Status Airflow::RunOnce() {
  TARN_TRY(ChildProcess::Command command, PreparePythonHost(services_, host_, stopping_));
  {
    const std::lock_guard lock(mutex_);
    command_ = command;
  }
  return RunPythonHost(services_, host_, std::move(command), stopping_,
                       [this](const JsonObject& report) {
                         SetHealth({.port = static_cast<int>(IntegerAt(report, "port"))});
                       });
}

void Airflow::SetHealth(Health health) {
  const std::lock_guard lock(mutex_);
  health_ = std::move(health);
  changed_.notify_all();
}

Health Airflow::AwaitHealth(Micros patience) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::microseconds(patience),
                    [this] { return stopping_ || health_.port != 0 || !health_.failure.empty(); });
  return health_;
}

Result<std::string> Airflow::Execute(const std::vector<std::string>& words) {
  const std::lock_guard lock(mutex_);
  if (health_.port == 0 || stopping_) return Invalid("The environment is not running");
  if (commands_.size() == kMostCommands) {
    const auto oldest =
        std::ranges::find_if(commands_, [](const auto& entry) { return entry.second->HasEnded(); });
    if (oldest == commands_.end())
      return MakeError(Reason::kQuotaExceeded, "{} commands are running already", kMostCommands);
    commands_.erase(oldest);
  }
  TARN_TRY(std::shared_ptr<AirflowCommand> command, AirflowCommand::Start(command_, words));
  return commands_.emplace_back(RandomHex(32), std::move(command)).first;
}

Result<std::shared_ptr<AirflowCommand>> Airflow::FindCommand(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [known, command] : commands_) {
    if (known == id) return command;
  }
  return MakeError(Reason::kNotFound, "Not found: Execution {}", id);
}

}  // namespace tarn::services::composer
