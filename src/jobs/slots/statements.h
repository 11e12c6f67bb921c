// The DDL of capacity commitments, reservations and assignments.
#pragma once

#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

Result<Outcome> RunSlotDefinition(Context& context, const ast::SlotDefinition& statement);

}  // namespace tarn::jobs
