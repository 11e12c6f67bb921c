// One of Tarn's own Python packages, `runtime/ENGINE/tarn_ENGINE`, run in that engine's environment
// as a service account. `runtime/site/tarn_host.py` is the other side.
#pragma once

#include "services/engines/child_process.h"
#include "services/engines/process_log.h"

namespace tarn::services {

struct PythonHost {
  std::string engine;
  std::string folder;  // for its files; absolute
  std::string account;
  JsonObject settings;
  Variables variables;
  ProcessLog::Source log;  // whose `project` is the package's too
};

// Refuses a name that is malformed, or whose value Tarn would replace.
Status CheckVariableName(std::string_view name);

// Installs the engine if need be and fills the folder. Gives the command that starts the package.
Result<ChildProcess::Command> PreparePythonHost(jobs::Services& services, const PythonHost& host,
                                                const std::atomic<bool>& cancelled);

// Runs such a command to its end, logging what it prints and passing on each new report that it
// makes. The outcome is as Daemon::Wait's.
Status RunPythonHost(jobs::Services& services, const PythonHost& host,
                     ChildProcess::Command command, const std::atomic<bool>& cancelled,
                     const std::function<void(const JsonObject& report)>& hear);

}  // namespace tarn::services
