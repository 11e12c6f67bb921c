// Printing the rows of the REST API as a table, CSV or JSON.
#pragma once

#include <memory>
#include <string_view>

#include "base/json.h"

namespace tarn::cli {

class RowPrinter {
 public:
  // `format` is "table", "csv" or "json"; `fields` are those of a TableSchema.
  static std::unique_ptr<RowPrinter> Make(std::string_view format, const JsonArray& fields);
  virtual ~RowPrinter() = default;

  // `row` is `{"f": [...]}`.
  virtual void Add(const JsonObject& row) = 0;
  virtual void Finish() = 0;
};

}  // namespace tarn::cli
