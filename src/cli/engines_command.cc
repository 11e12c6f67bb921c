#include "cli/engines_command.h"

#include <unistd.h>

#include "cli/terminal.h"
#include "services/engines/installer.h"

namespace tarn::cli {
namespace {

using services::Environment;

// All of them, so that a misspelling changes nothing.
Result<std::vector<Environment>> FindEngines(const std::vector<std::string>& names) {
  std::vector<Environment> engines;
  for (const std::string& name : names) {
    TARN_TRY(engines.emplace_back(), services::FindEngine(name));
  }
  return engines;
}

}  // namespace

Status ListEngines() {
  for (const Environment& engine : services::Engines()) {
    const std::string_view comment = Split(engine.text, '\n').front().substr(1);
    Print(Format("{:<8} {}\n{:<8} {}\n", engine.name, TrimSpace(comment), "",
                 InstalledPrefix(engine).value_or("not installed")));
  }
  return Ok();
}

Result<std::string> RequireEngine(std::string_view name) {
  constexpr size_t kShownWidth = 70;
  TARN_TRY(const Environment engine, services::FindEngine(name));
  if (!InstalledPrefix(engine)) Note(Format("Installing {}, which can take some minutes", name));
  ProgressLine progress;
  const auto show = [&](std::string_view lines, bool /*is_error*/) {
    const std::string_view text = TrimSpace(lines);
    if (text.empty()) return;
    if (isatty(STDERR_FILENO) == 0) return Note(text);
    progress.Show(TrimSpace(Split(text, '\n').back()).substr(0, kShownWidth));
  };
  return Install(engine, false, show);
}

Status InstallEngines(const std::vector<std::string>& names) {
  TARN_CHECK(FindEngines(names));
  for (const std::string& name : names) {
    TARN_TRY(const std::string prefix, RequireEngine(name));
    Print(prefix + "\n");
  }
  return Ok();
}

Status RemoveEngines(const std::vector<std::string>& names) {
  TARN_TRY(const std::vector<Environment> engines, FindEngines(names));
  for (const Environment& engine : engines) {
    TARN_TRY(const int removed, Uninstall(engine));
    Note(Format("Removed {} of {}", Count(removed, "version"), engine.name));
  }
  return Ok();
}

}  // namespace tarn::cli
