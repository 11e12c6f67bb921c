// A table as the analyzer sees it.
#pragma once

#include <memory>
#include <string>

#include "values/schema.h"

namespace tarn::sql {

// Whoever resolves names derives from this, to carry what the plan needs to read the table.
struct Table {
  virtual ~Table() = default;

  std::string name;  // "project.dataset.table", for messages
  // The first `visible_columns` make up `*`. The rest are pseudo-columns, such as _PARTITIONTIME.
  Schema schema;
  size_t visible_columns = 0;
  // The position in `schema` of an INT64 that identifies each row to DML. No query can name it.
  std::optional<size_t> row_id;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace tarn::sql
