#include "services/functions/runtimes.h"

#include "base/system.h"
#include "services/engines/wiring.h"

namespace tarn::services {
namespace {

constexpr std::string_view kRuntimes[] = {"python310", "python311", "python312", "python313",
                                          "python314", "nodejs20",  "nodejs22",  "nodejs24"};

constexpr const char* kPythonPackages[] = {"pip",
                                           "flask=3.1",
                                           "google-cloud-bigquery-core=3.40",
                                           "google-cloud-bigquery-storage-core=2.36",
                                           "google-cloud-storage=3.13",
                                           "pandas",
                                           "pyarrow=24.0",
                                           "db-dtypes"};

// runtime/node/host.cjs looks for these in that folder.
constexpr const char* kNodeCommand[] = {"npm",
                                        "install",
                                        "--prefix=functions",
                                        "--ignore-scripts",
                                        "--no-audit",
                                        "--no-fund",
                                        "@google-cloud/functions-framework@5.0.5",
                                        "@google-cloud/bigquery@8.3.1",
                                        "@google-cloud/storage@7.22.0"};

Environment EnvironmentOf(std::string_view runtime) {
  const bool python = runtime.starts_with("python");
  std::vector<std::string> packages = {
      Format("{}{}", python ? "python=3." : "nodejs=", runtime.substr(runtime.size() - 2))};
  if (python)
    packages.insert(packages.end(), std::begin(kPythonPackages), std::end(kPythonPackages));
  // `google-cloud-bigquery[pandas]` requires it. conda-forge has none for Python 3.14.
  if (python && runtime != "python314") packages.emplace_back("pandas-gbq");
  Environment environment = PackageEnvironment(std::string(runtime), packages);
  environment.text.insert(0, "# A runtime of functions, with Google's clients.\n");
  if (!python) environment.finish.assign(std::begin(kNodeCommand), std::end(kNodeCommand));
  return environment;
}

}  // namespace

std::span<const std::string_view> FunctionRuntimes() { return kRuntimes; }

std::vector<Environment> RuntimeEnvironments() {
  std::vector<Environment> environments;
  for (const std::string_view runtime : kRuntimes) environments.push_back(EnvironmentOf(runtime));
  return environments;
}

Result<Interpreter> FindInterpreter(std::string_view runtime, const std::atomic<bool>& cancelled) {
  const bool python = runtime.starts_with("python");
  const std::string chosen = ServerVariable(python ? "TARN_PYTHON" : "TARN_NODE");
  if (!chosen.empty()) return Interpreter{chosen};
  const std::string program = python ? "python3" : "node";
  const Environment environment = EnvironmentOf(runtime);
  if (!InstalledPrefix(environment)) Log(Severity::kInfo, Format("Installing {}", runtime));
  const Result<std::string> prefix = Install(environment, cancelled);
  if (prefix.ok()) return Interpreter{Format("{}/bin/{}", *prefix, program), *prefix};
  if (prefix.Is(Reason::kStopped)) return prefix.status();
  return Interpreter{.program = program,
                     .warning = Format("The function runs on this machine's {}, not on {}: {}",
                                       program, runtime, prefix.error().message)};
}

}  // namespace tarn::services
