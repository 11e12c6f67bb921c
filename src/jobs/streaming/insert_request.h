// The body of tabledata.insertAll, taken apart without building a tree of its rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn::jobs {

struct InsertRequest {
  // Both are JSON text within the body.
  struct Row {
    std::string_view insert_id;  // empty if it has none
    std::string_view object = "{}";
  };

  std::vector<Row> rows;
  std::string template_suffix;
  bool skip_invalid_rows = false;
  bool ignore_unknown_values = false;
};

// The result points into `body`, which may be reallocated first.
Result<InsertRequest> ParseInsertRequest(std::string& body);

}  // namespace tarn::jobs
