// The environment variables of child processes.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "jobs/services.h"
#include "services/engines/child_process.h"

namespace tarn::services {

// This process's own. They may hold credentials, so they are for installers, not for users' code.
Variables ServerVariables();
std::string ServerVariable(const char* name, std::string_view fallback = {});

// The environment of a process that acts as `member`: what `tarn env --as` gives, so that Google's
// clients reach this server and nothing else; then `own`; then defaults for PATH, HOME, LANG, TZ
// and GOOGLE_CLOUD_PROJECT. STORAGE_EMULATOR_HOST is the endpoint that is bound to the member.
Result<Variables> MemberEnvironment(const jobs::Services& services, std::string_view member,
                                    std::string_view project, const std::atomic<bool>& cancelled,
                                    Variables own = {});

// `printed` without the tokens of bound endpoints, which Google's clients quote in their errors.
std::string HideTokens(std::string_view printed);

// A PATH that starts with the programs of the environment installed at `prefix`.
std::string PathWithPrefix(std::string_view prefix);

}  // namespace tarn::services
