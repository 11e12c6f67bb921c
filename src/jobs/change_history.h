// APPENDS and CHANGES: a table's history as a table to scan.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"

namespace tarn::jobs {

// The changes in `range` up to the version that `table` is, read as `reader`. It has the table's
// columns and then the _CHANGE_ ones.
Result<std::shared_ptr<plan::ScanTable>> OpenChanges(Context& context,
                                                     const catalog::Caller& reader,
                                                     const catalog::Table& table,
                                                     const sql::ChangeRange& range);

}  // namespace tarn::jobs
