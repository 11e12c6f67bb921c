// INFORMATION_SCHEMA's views and `__TABLES__`.
#pragma once

#include "jobs/context.h"

namespace tarn::jobs {

// The rows of the view that `path` names, as the caller may see them; nullptr if `path` is not the
// name of such a view.
Result<RowsPtr> ReadMetadataView(Context& context, sql::Path path);

}  // namespace tarn::jobs
