// The resource names of the Storage Read and Write APIs.
#pragma once

#include <string_view>

#include "catalog/names.h"

namespace tarn::jobs {

// From exactly "projects/P/datasets/D/tables/T".
inline Result<catalog::TableName> ParseTablePath(std::string_view path) {
  const std::vector<std::string_view> parts = Split(path, '/');
  if (parts.size() != 6 || parts[0] != "projects" || parts[2] != "datasets" ||
      parts[4] != "tables") {
    return Invalid("Invalid table name {}: expected projects/P/datasets/D/tables/T", path);
  }
  return catalog::TableName{std::string(parts[1]), std::string(parts[3]), std::string(parts[5])};
}

}  // namespace tarn::jobs
