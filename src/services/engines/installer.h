// Installing programs on demand, from conda-forge into the user's cache folder.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "services/engines/child_process.h"

namespace tarn::services {

// A conda environment. Its folder is named after its text, so a changed pin gets a fresh one.
struct Environment {
  std::string name;
  std::string text;  // an environment.yml, whose first line may be a comment that describes it
  // A command of its own, if any, that completes it. It runs in its folder.
  std::vector<std::string> finish;
};

// The engines that Tarn ships a pinned environment for, and one of them by name, or `notFound`.
std::vector<Environment> Engines();
Result<Environment> FindEngine(std::string_view name);
// The environment of just these packages, such as "python=3.12".
Environment PackageEnvironment(std::string name, std::span<const std::string> packages);

// Its folder, if it is installed. This is cheap.
std::optional<std::string> InstalledPrefix(const Environment& environment);
// Its folder, once it is installed, by micromamba, mamba or conda. That takes minutes, during which
// `print`, if given, hears the installer. Threads and processes that ask at once take turns.
Result<std::string> Install(const Environment& environment, const std::atomic<bool>& cancelled,
                            const Printer& print = {});
// Removes every version of it, and says how many there were.
Result<int> Uninstall(const Environment& environment);

}  // namespace tarn::services
