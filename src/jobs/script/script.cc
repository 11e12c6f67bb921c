#include "jobs/script/script.h"

#include <algorithm>

#include "jobs/script/interpreter.h"
#include "jobs/script/script_check.h"
#include "jobs/script/statement.h"
#include "sql/syntax/parser.h"

namespace tarn::jobs {
namespace {

// Temporary functions followed by one query are a single statement, as is any one SQL statement
// but CREATE PROCEDURE.
bool IsScript(const ast::Statements& statements) {
  const ast::Statement& last = statements.back();
  if (statements.size() > 1) {
    return last.As<ast::QueryPtr>() == nullptr ||
           !std::all_of(statements.begin(), statements.end() - 1, CreatesTemporaryFunction);
  }
  const auto* routine = last.As<ast::CreateRoutine>();
  return IsProcedural(last) ||
         (routine != nullptr && routine->head.object == ast::Object::kProcedure);
}

Result<Outcome> RunScript(Context& context, const ast::Statements& statements,
                          std::string_view text) {
  for (const std::string_view setting :
       {"destinationTable", "createDisposition", "writeDisposition", "schemaUpdateOptions",
        "timePartitioning", "rangePartitioning", "clustering"}) {
    const Json* value = Find(context.configuration, setting);
    if (value != nullptr && *value != Json(JsonArray())) {
      return Invalid("configuration.query.{} cannot be set for scripts", setting);
    }
  }
  const JsonObject& options = ObjectAt(context.configuration, "scriptOptions");
  TARN_CHECK(RefuseUnknown(options, "scriptOptions", "keyResultStatement"));
  TARN_CHECK(CheckScript(statements));
  return Interpreter(context, StringAt(options, "keyResultStatement") == "FIRST_SELECT")
      .Run(statements, text);
}

}  // namespace

Result<Outcome> RunSql(Context& context, std::string_view text) {
  TARN_TRY(const ast::Script script, ParseScript(text));
  const ast::Statements& statements = script.statements;
  if (IsScript(statements)) return RunScript(context, statements, text);
  const ast::Statement& last = statements.back();
  if (CreatesTemporaryFunction(last) && context.session.id.empty()) {
    return QueryError("CREATE TEMPORARY FUNCTION statements must be followed by an actual query.");
  }
  // A query writes to the destination, and DML has its own words for refusing one.
  if (last.As<ast::QueryPtr>() == nullptr && last.As<ast::Dml>() == nullptr &&
      Find(context.configuration, "destinationTable") != nullptr) {
    return Invalid(
        "Cannot set destination table in jobs with DDL or other statements that are not queries");
  }
  for (size_t i = 0; i + 1 < statements.size(); ++i) {
    TARN_CHECK(RunStatement(context, statements[i], text));
  }
  return RunStatement(context, last, text);
}

}  // namespace tarn::jobs
