// The tables that clients are paging through, as each was on its first page.
#pragma once

#include "api/expiring_map.h"
#include "catalog/names.h"
#include "jobs/rows.h"

namespace tarn::api {

struct Cursor {
  std::string member;
  catalog::TableName table;
  jobs::RowsPtr rows;
};

class Cursors : public ExpiringMap<const Cursor> {
 public:
  Cursors() : ExpiringMap(4096, kHour) {}
};

}  // namespace tarn::api
