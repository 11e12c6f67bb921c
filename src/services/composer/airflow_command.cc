#include "services/composer/airflow_command.h"

#include <algorithm>

namespace tarn::services::composer {
namespace {

// The others start servers.
constexpr std::string_view kCommands =
    "assets backfill cheat-sheet config connections dags db info jobs plugins pools providers "
    "tasks variables version";
constexpr size_t kMostBytes = 4 << 20;
constexpr Micros kPatience = 5 * kSecond;

}  // namespace

Result<std::shared_ptr<AirflowCommand>> AirflowCommand::Start(
    ChildProcess::Command airflow, const std::vector<std::string>& words) {
  if (words.empty() || std::ranges::count(Split(kCommands, ' '), words.front()) == 0)
    return Invalid("An Airflow command must be one of: {}", kCommands);
  std::ranges::copy(words, std::back_inserter(airflow.arguments));
  std::shared_ptr<AirflowCommand> command(new AirflowCommand);
  const auto keep = [self = command.get()](std::string_view lines, bool /*is_error*/) {
    self->Keep(lines);
  };
  TARN_TRY(command->daemon_, Daemon::Start({.command = std::move(airflow), .print = keep}));
  return command;
}

void AirflowCommand::Keep(std::string_view lines) {
  const std::lock_guard lock(mutex_);
  if (bytes_ > kMostBytes) return;
  bytes_ += lines.size();
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  for (const std::string_view line : Split(lines, '\n'))
    lines_.emplace_back(IsValidUtf8(line) ? line : "(a line that is not UTF-8)");
  if (bytes_ > kMostBytes) lines_.emplace_back("(the rest of the output is left out)");
}

JsonObject AirflowCommand::Poll(int64_t first_line) const {
  const bool ended = daemon_->HasEnded(kPatience);
  JsonObject json{{"outputEnd", ended}};
  if (const Status outcome = ended ? daemon_->Wait() : Ok(); !outcome.ok()) {
    json["exitInfo"] =
        JsonObject{{"exitCode", 1}, {"error", Split(outcome.error().message, '\n').front()}};
  }
  JsonArray& output = json["output"].emplace_array();
  const std::lock_guard lock(mutex_);
  for (int64_t number = std::max<int64_t>(first_line, 1); number <= std::ssize(lines_); ++number)
    output.emplace_back(JsonObject{{"lineNumber", number}, {"content", lines_[number - 1]}});
  return json;
}

}  // namespace tarn::services::composer
