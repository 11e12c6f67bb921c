// Files that child processes work with. None is synced: all can be made again.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "jobs/services.h"

namespace tarn::services {

// The absolute path of `name` in the data directory.
std::string WorkFolder(const jobs::Services& services, std::string_view name);

// What these make is private to the server's user, with any folders that lead to it.
Status MakeWorkFolder(const std::string& path);
Status WriteWorkFile(const std::string& path, std::string_view bytes);

// With all that is in it, as far as that is possible.
void RemoveWorkFolder(const std::string& path);

}  // namespace tarn::services
