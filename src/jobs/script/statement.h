// Running one SQL statement, alone or as a step of a script.
#pragma once

#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

// True for a statement of the procedural language, which only a script can run.
bool IsProcedural(const ast::Statement& statement);
bool IsDdl(const ast::Statement& statement);
bool CreatesTemporaryFunction(const ast::Statement& statement);

// Requires !IsProcedural(statement). `text` is what its spans refer to.
Result<Outcome> RunStatement(Context& context, const ast::Statement& statement,
                             std::string_view text);

}  // namespace tarn::jobs
