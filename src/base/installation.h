// Finding the files that are installed with the program.
#pragma once

#include <string>
#include <string_view>

namespace tarn {

// The path of a module or a data folder: beside the program in a build tree, and otherwise in
// ../lib/tarn from it.
std::string InstalledPath(std::string_view name);

}  // namespace tarn
