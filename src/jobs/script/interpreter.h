// Runs the procedural language. interpreter.cc has the control flow, and calls.cc has CALL and
// EXECUTE IMMEDIATE.
#pragma once

#include <functional>
#include <optional>

#include "jobs/script/call_stack.h"
#include "jobs/script/system_procedures.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

struct ScriptOptions {
  // The job's result is that of the first query, not of the last statement.
  bool first_select = false;
  Micros statement_timeout = 0;  // of each child job; 0 for none
};

// For one script.
class Interpreter {
 public:
  Interpreter(Context& context, const ScriptOptions& options)
      : context_(context), options_(options) {}

  // `statements` have passed CheckScript. A dry run stops at the first that it cannot see past.
  Result<Outcome> Run(const ast::Statements& statements, std::string_view text);

 private:
  // How a statement ended: by a jump that an enclosing one must take up, or else null.
  using Flow = Result<const ast::Jump*>;

  // A failure of any of these has set `thrown_`.
  Flow RunList(const ast::Statements& statements);
  Flow RunScope(const ast::Statements& statements);
  Flow RunOne(const ast::Statement& statement);

  Flow Dispatch(const ast::Statement& statement);
  Flow RunBlock(const ast::Block& block);
  Flow RunConditional(const ast::Conditional& conditional);
  Flow RunLoop(const ast::Loop& loop, const ast::Identifier& label);
  Flow RunForIn(const ast::ForIn& loop, const ast::Identifier& label);
  Status RunRaise(const ast::Raise& raise);
  Status RunDeclare(const ast::Declare& declare);
  Status RunSet(const ast::Set& set);
  Result<RowsPtr> RunSqlStatement(const ast::Statement& statement);

  Status RunCall(const ast::CallProcedure& call);
  Status RunSystemProcedure(const ast::CallProcedure& call, const SystemProcedure& procedure);
  Result<std::vector<Value>> EvaluateArguments(const ast::CallProcedure& call,
                                               const sql::Routine& procedure);
  // Replaces `values` with what the parameters hold at the end.
  Status RunProcedure(const sql::Routine& procedure, const catalog::TableName& name,
                      std::vector<Value>& values);
  Status RunExecuteImmediate(const ast::ExecuteImmediate& execute);
  Result<RowsPtr> RunDynamic(const std::string& text, Parameters parameters);
  Status AssignInto(const std::vector<ast::Identifier>& variables, const RowsPtr& rows);

  // An expression that reads a table runs as a child job.
  Result<Value> EvaluateExpr(const ast::Expr& expr, const std::optional<Type>& type = {});
  Result<bool> Holds(const ast::Expr& condition);
  // Runs `work` as a child job for the innermost frame's text, and adds up its cost.
  Result<Outcome> RunChild(std::string_view kind, const std::function<Result<Outcome>()>& work);
  void ExposeProgress();
  // Makes `failure` the exception in flight, unless there is one.
  Error Throw(const Error& failure);

  Context& context_;
  ScriptOptions options_;
  std::vector<Frame> frames_;
  std::optional<Exception> thrown_;
  const Exception* handling_ = nullptr;
  bool stopped_ = false;  // nothing more is to run
  int64_t children_ = 0;
  Outcome outcome_;
};

}  // namespace tarn::jobs
