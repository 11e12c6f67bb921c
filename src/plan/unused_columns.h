// Removing what a query never uses, so that it is neither read nor billed.
#pragma once

#include "sql/tree.h"

namespace tarn::plan {

// The same rows and output columns, from scans of only the columns that they depend on.
sql::RelationPtr DropUnusedColumns(const sql::RelationPtr& root);

}  // namespace tarn::plan
