#include "sql/analyzer/table_functions.h"

#include "sql/analyzer/expression.h"
#include "sql/analyzer/routines.h"

namespace tarn::sql {

Result<Output> ResolveTableCall(const Scope& scope, const ast::TableCall& call,
                                const Output* piped) {
  TARN_CHECK(CheckSpelling(scope, call.function));
  TARN_TRY(const auto routine, scope.source.environment.FindRoutine(call.function.parts));
  if (routine && routine->kind == Routine::Kind::kTable) {
    return CallTableRoutine(scope, *routine, call, piped);
  }
  return SqlError(call.function.at, "Table-valued function not found: {}",
                  call.function.ToString());
}

}  // namespace tarn::sql
