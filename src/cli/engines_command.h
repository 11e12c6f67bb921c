// `tarn engines`, which needs no server.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace tarn::cli {

Status ListEngines();
Status InstallEngines(const std::vector<std::string>& names);
Status RemoveEngines(const std::vector<std::string>& names);

// The engine's folder. If it is missing it is installed first, with progress on standard error.
Result<std::string> RequireEngine(std::string_view name);

}  // namespace tarn::cli
