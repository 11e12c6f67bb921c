// The faults of a script or a procedure that are found before any of it runs.
#pragma once

#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

// Checks where DECLARE, BREAK, CONTINUE and RAISE stand, that variables and labels are not
// repeated, and the depth of nesting. `parameters` are those of the procedure, if it is one.
Status CheckScript(const ast::Statements& statements,
                   std::span<const sql::Routine::Parameter> parameters = {});

// Parses and checks the body. If `strict`, it also looks for unknown tables and columns, as far as
// the first statement that could change what those are.
Status CheckProcedure(Context& context, const sql::Routine& procedure, bool strict);

}  // namespace tarn::jobs
