// The engines that `tarn engines` knows. Each is runtime/NAME/environment.yml, embedded.
#include "services/engines/installer.h"
#include "services/functions/runtimes.h"

namespace tarn {
extern const std::string_view kSparkEnvironment, kBeamEnvironment, kAirflowEnvironment;
}  // namespace tarn

namespace tarn::services {

std::vector<Environment> Engines() {
  std::vector<Environment> engines = {
      {"spark", std::string(kSparkEnvironment)},
      {"beam", std::string(kBeamEnvironment)},
      {"airflow", std::string(kAirflowEnvironment)},
  };
  for (Environment& runtime : RuntimeEnvironments()) engines.push_back(std::move(runtime));
  return engines;
}

Result<Environment> FindEngine(std::string_view name) {
  std::vector<std::string> names;
  for (Environment& engine : Engines()) {
    if (engine.name == name) return std::move(engine);
    names.push_back(engine.name);
  }
  return MakeError(Reason::kNotFound, "There is no engine {}; choose from {}", name,
                   Join(names, ", "));
}

}  // namespace tarn::services
