// Who may run code on the server, and as whom that code calls it.
#pragma once

#include <string>
#include <string_view>

#include "catalog/access.h"
#include "jobs/services.h"

namespace tarn::services {

// Only the owner may, and not by way of `--anonymous`. `action` is such as "deploy a function".
Status CheckMayRunCode(const catalog::Caller& caller, std::string_view action);

// Makes the project's service account `id` unless it exists. It starts as an editor of the project,
// as Google's default accounts do.
Status CreateDefaultAccount(jobs::Services& services, const catalog::Caller& caller,
                            std::string_view project, std::string_view id,
                            std::string_view display_name);

// The email that an engine's work runs as: `given`, which must exist, or if that is empty the
// project's default account for engines, which is made on first use.
Result<std::string> EngineAccount(jobs::Services& services, const catalog::Caller& caller,
                                  std::string_view project, std::string_view given);

}  // namespace tarn::services
