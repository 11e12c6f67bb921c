// The `selectedFields` parameter: some of a table's columns, and some of their fields.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "values/column.h"
#include "values/schema.h"

namespace tarn::api::bigquery {

// What is selected keeps the table's order. The default selection is everything.
class FieldSelection {
 public:
  // `text` is like "id,address.city".
  static Result<FieldSelection> Parse(const Schema& schema, std::string_view text);

  Schema Apply(const Schema& schema) const;
  // Shares the data. A STRUCT's `children` are cut down, though its `type` is not.
  std::vector<Column> Apply(std::vector<Column> columns) const;

 private:
  // False if there is no such field.
  bool Add(const Schema& schema, std::string_view path);

  std::map<size_t, FieldSelection> parts_;  // by position; empty for all
};

}  // namespace tarn::api::bigquery
