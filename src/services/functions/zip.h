// ZIP archives, as a function's source travels in.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn::services {

struct ZipEntry {
  std::string path;  // relative, and never leading out of the archive's folder
  std::string bytes;
  bool executable = false;
};

// The files of `archive`. `invalid` if it is damaged, or would unpack to more than 500 MB.
Result<std::vector<ZipEntry>> Unzip(std::string_view archive);
// An archive, not compressed, of at most 65,535 files and 4 GB.
std::string Zip(std::span<const ZipEntry> entries);

}  // namespace tarn::services
