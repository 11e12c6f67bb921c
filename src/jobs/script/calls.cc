// Interpreter's CALL and EXECUTE IMMEDIATE.
#include <algorithm>
#include <set>

#include "jobs/ddl/definitions.h"
#include "jobs/ddl/targets.h"
#include "jobs/script/interpreter.h"
#include "jobs/script/scoped_value.h"
#include "jobs/script/script_check.h"
#include "jobs/script/statement.h"
#include "jobs/script/variables.h"
#include "sql/syntax/parser.h"

namespace tarn::jobs {
namespace {

using Mode = sql::Routine::Mode;

constexpr size_t kDeepestCalls = 50;

// The variable that is passed for an OUT or INOUT parameter.
Result<ast::Identifier> OutputVariable(const ast::Argument& argument) {
  const auto* name = argument.value->As<ast::Name>();
  if (name != nullptr) return ast::Identifier{argument.value->at, name->name};
  return SqlError(argument.value->at,
                  "The argument for an OUT or INOUT parameter must be a variable");
}

// While it lives, names without a project are in `project`, and the caller's default dataset is
// set aside if that is in another.
class ProcedureProject {
 public:
  ProcedureProject(Context& context, const std::string& project) {
    const std::string any_dataset = "d";
    const Result<catalog::DatasetName> current = context.ResolveDataset({&any_dataset, 1});
    if (current.ok() && current->project == project) return;
    auto& system = context.session.system_variables;
    const Value none = Value::Null(TypeKind::kString);
    project_.emplace(system.try_emplace("dataset_project_id", none).first->second,
                     Value::String(project));
    dataset_.emplace(system.try_emplace("dataset_id", none).first->second, none);
  }

 private:
  std::optional<ScopedValue<Value>> project_;
  std::optional<ScopedValue<Value>> dataset_;
};

}  // namespace

Status Interpreter::RunCall(const ast::CallProcedure& call) {
  TARN_TRY(const SystemProcedure* system, FindSystemProcedure(call.procedure));
  if (system != nullptr) return RunSystemProcedure(call, *system);
  TARN_TRY(const catalog::TableName name, ResolveStoredName(context_, call.procedure));
  const auto stored = context_.services.catalog.GetRoutine(context_.caller, name);
  if (stored.Is(Reason::kNotFound)) {
    return SqlError(call.procedure.at, "Procedure is not found: {}", call.procedure.ToString());
  }
  TARN_CHECK(stored.status());
  TARN_TRY(const sql::Routine procedure, DescribeRoutine(name, (*stored)->document));
  if (procedure.kind != sql::Routine::Kind::kProcedure) {
    return SqlError(call.procedure.at, "{} is a function, not a procedure", procedure.name);
  }
  TARN_TRY(std::vector<Value> values, EvaluateArguments(call, procedure));
  stopped_ = context_.dry_run;
  if (stopped_) return Ok();
  TARN_CHECK(RunProcedure(procedure, name, values));
  for (size_t i = 0; i < values.size(); ++i) {
    if (procedure.parameters[i].mode == Mode::kIn) continue;
    TARN_TRY(const ast::Identifier variable, OutputVariable(call.arguments[i]));
    TARN_CHECK(AssignVariable(context_, variable, values[i]));
  }
  return Ok();
}

Result<std::vector<Value>> Interpreter::EvaluateArguments(const ast::CallProcedure& call,
                                                          const sql::Routine& procedure) {
  if (call.arguments.size() != procedure.parameters.size()) {
    return SqlError(call.procedure.at, "Procedure {} expects {} argument(s), but {} provided",
                    procedure.name, procedure.parameters.size(), call.arguments.size());
  }
  std::vector<Value> values;
  std::set<std::string> outputs;
  for (const sql::Routine::Parameter& parameter : procedure.parameters) {
    const ast::Argument& argument = call.arguments[values.size()];
    if (!argument.name.empty()) return SqlError(argument.name.at, "CALL takes no named arguments");
    if (parameter.mode != Mode::kIn) {
      TARN_TRY(const ast::Identifier variable, OutputVariable(argument));
      TARN_TRY(const Type type, VariableType(context_.session, variable));
      if (!outputs.insert(ToLower(variable.name)).second) {
        return SqlError(variable.at, "Variable {} is passed twice as an output", variable.name);
      }
      if (parameter.mode == Mode::kOut) {
        values.push_back(Value::Null(parameter.type.value_or(type)));
        // Its type must suit before anything runs.
        const ScopedValue kept(context_.session.variables[ToLower(variable.name)],
                               Value::Null(type));
        TARN_CHECK(AssignVariable(context_, variable, values.back()));
        continue;
      }
    }
    TARN_TRY(values.emplace_back(), EvaluateExpr(*argument.value, parameter.type));
  }
  return values;
}

Status Interpreter::RunProcedure(const sql::Routine& procedure, const catalog::TableName& name,
                                 std::vector<Value>& values) {
  if (frames_.size() > kDeepestCalls) {
    return QueryError("Procedure calls are nested more than {} levels deep", kDeepestCalls);
  }
  TARN_TRY(const ast::Script body, ParseScript(procedure.body));
  TARN_CHECK(CheckScript(body.statements, procedure.parameters));
  Session& session = context_.session;
  const ScopedValue variables(session.variables, {});
  const ScopedValue limits(session.variable_limits, {});
  const ScopedValue parameters(context_.parameters, {});
  const ProcedureProject home(context_, name.project);
  const ScopedValue authorized(context_.caller.through, name.Resource("routines"));
  for (size_t i = 0; i < values.size(); ++i) {
    session.variables[ToLower(procedure.parameters[i].name)] = values[i];
  }
  frames_.push_back({procedure.name, procedure.body});
  const Flow flow = RunList(body.statements);
  frames_.pop_back();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = session.variables[ToLower(procedure.parameters[i].name)];
  }
  return flow.status();
}

Status Interpreter::RunSystemProcedure(const ast::CallProcedure& call,
                                       const SystemProcedure& procedure) {
  if (call.arguments.size() < procedure.required || call.arguments.size() > procedure.most) {
    return SqlError(call.procedure.at, "{} cannot take {} argument(s)", procedure.name,
                    call.arguments.size());
  }
  std::vector<Value> values;
  for (const ast::Argument& argument : call.arguments) {
    TARN_TRY(Value value, EvaluateExpr(*argument.value, SystemProcedure::TypeOf(values.size())));
    values.push_back(std::move(value));
  }
  stopped_ = context_.dry_run;
  if (stopped_) return Ok();
  if (std::ranges::any_of(values, &Value::is_null)) {
    return QueryError("An argument of {} cannot be NULL", procedure.name);
  }
  const bool in_session = !context_.session.id.empty();
  const auto run = [&] { return procedure.run(context_, values); };
  TARN_CHECK(procedure.is_job ? RunChild("STATEMENT", run) : run());
  stopped_ = in_session && context_.session.id.empty();
  return Ok();
}

Status Interpreter::RunExecuteImmediate(const ast::ExecuteImmediate& execute) {
  TARN_TRY(const Value text, EvaluateExpr(*execute.sql, TypeKind::kString));
  Parameters parameters;
  for (const auto& [expr, alias] : execute.arguments) {
    TARN_TRY(Value value, EvaluateExpr(*expr));
    if (alias.empty()) {
      parameters.positional.push_back(std::move(value));
    } else if (!parameters.named.emplace(ToLower(alias.name), std::move(value)).second) {
      return SqlError(alias.at, "Duplicate parameter name {} in USING", alias.name);
    }
  }
  if (!parameters.named.empty() && !parameters.positional.empty()) {
    return QueryError("USING cannot mix named and positional parameters");
  }
  for (const ast::Identifier& variable : execute.into) {
    TARN_CHECK(VariableType(context_.session, variable));
  }
  stopped_ = context_.dry_run;
  if (stopped_) return Ok();
  if (text.is_null()) return QueryError("EXECUTE IMMEDIATE sql string cannot be NULL");
  TARN_TRY(const RowsPtr rows, RunDynamic(std::string(text.text()), std::move(parameters)));
  return execute.into.empty() ? Ok() : AssignInto(execute.into, rows);
}

Result<RowsPtr> Interpreter::RunDynamic(const std::string& text, Parameters parameters) {
  TARN_TRY(const ast::Script script, ParseScript(text));
  if (script.statements.size() > 1) {
    return QueryError("EXECUTE IMMEDIATE can run only a single statement");
  }
  const ast::Statement& statement = script.statements[0];
  const auto* set = statement.As<ast::Set>();
  if (IsProcedural(statement) && (set == nullptr || !set->system)) {
    return QueryError("EXECUTE IMMEDIATE cannot run a statement of the procedural language");
  }
  const ScopedValue variables(context_.session.variables, {});
  const ScopedValue bound(context_.parameters, std::move(parameters));
  frames_.push_back({.text = text, .at = statement.at, .span = statement.span});
  Result<RowsPtr> rows = nullptr;
  if (set == nullptr) {
    rows = RunSqlStatement(statement);
  } else if (const Status assigned = RunSet(*set); !assigned.ok()) {
    rows = assigned;
  }
  if (!rows.ok()) rows = Throw(rows.error());
  frames_.pop_back();
  return rows;
}

Status Interpreter::AssignInto(const std::vector<ast::Identifier>& variables, const RowsPtr& rows) {
  if (!rows) return QueryError("EXECUTE IMMEDIATE with INTO needs a query");
  const Schema& schema = rows->schema();
  if (schema.size() != variables.size()) {
    return QueryError("INTO has {} variable(s), but the query has {} column(s)", variables.size(),
                      schema.size());
  }
  if (rows->size() > 1) {
    return QueryError("EXECUTE IMMEDIATE with INTO returned more than one row");
  }
  TARN_TRY(const Batch row, rows->Read(0, 1));
  for (size_t i = 0; i < variables.size(); ++i) {
    TARN_CHECK(AssignVariable(
        context_, variables[i],
        row.rows == 0 ? Value::Null(schema[i].type) : Value(Cell(row.columns[i], 0))));
  }
  return Ok();
}

}  // namespace tarn::jobs
