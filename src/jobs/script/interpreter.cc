#include "jobs/script/interpreter.h"

#include "base/system.h"
#include "jobs/dml.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/script/scoped_value.h"
#include "jobs/script/statement.h"
#include "jobs/script/variables.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"

namespace tarn::jobs {
namespace {

using JumpKind = ast::Jump::Kind;

// A handler must not hide that the job was stopped, or that Tarn rather than the script is at
// fault.
bool IsCatchable(const Error& error) {
  return error.reason != Reason::kStopped && error.reason != Reason::kTimeout &&
         error.reason != Reason::kNotImplemented && error.reason != Reason::kInternal &&
         error.reason != Reason::kDataLoss;
}

// True if the loop called `label` goes round again after a pass that ended with `jump`. If not,
// `jump` becomes what is left for the statements around the loop.
bool Continues(const ast::Jump*& jump, const ast::Identifier& label) {
  if (jump == nullptr) return true;
  const bool own = jump->kind != JumpKind::kReturn &&
                   (jump->label.empty() || EqualsIgnoreCase(jump->label.name, label.name));
  return own && std::exchange(jump, nullptr)->kind == JumpKind::kContinue;
}

// What a dry run does not enter.
bool DependsOnValues(const ast::Statement& statement) {
  return statement.As<ast::Conditional>() != nullptr || statement.As<ast::Loop>() != nullptr ||
         statement.As<ast::ForIn>() != nullptr || statement.As<ast::Raise>() != nullptr;
}

bool ReadsTable(const sql::ExprPtr& expr) {
  bool reads = false;
  sql::Walk(expr, {.relation = [&](const sql::RelationPtr& relation) {
              reads = reads || relation->As<sql::TableScan>() != nullptr;
            }});
  return reads;
}

Value RowAsStruct(const Schema& schema, const Batch& batch, size_t row) {
  std::vector<StructField> fields;
  std::vector<Value> values;
  for (size_t i = 0; i < schema.size(); ++i) {
    fields.push_back({schema[i].name, schema[i].type});
    values.emplace_back(Cell(batch.columns[i], row));
  }
  return Value::Nested(Type::Struct(std::move(fields)), values);
}

}  // namespace

Result<Outcome> Interpreter::Run(const ast::Statements& statements, std::string_view text) {
  std::map<std::string, Value>& system = context_.session.system_variables;
  const ScopedValue in_script(context_.in_script, true);
  frames_.push_back({.text = text});
  system["script.job_id"] = Value::String(context_.job_id);
  system["script.creation_time"] = Value::Integer(TypeKind::kTimestamp, context_.statement_time);
  ExposeProgress();
  const std::shared_ptr<Transaction> inherited = context_.session.transaction;
  const Flow flow = RunList(statements);
  std::erase_if(system, [](const auto& entry) {
    return entry.first.starts_with("script.") || entry.first == "row_count" ||
           entry.first == "current_job_id";
  });
  // In a session, a transaction outlives the script, unless the script began it and then failed.
  const std::shared_ptr<Transaction>& open = context_.session.transaction;
  if (open && (context_.session.id.empty() || (!flow.ok() && open != inherited))) {
    TARN_CHECK(RollbackTransaction(context_));
  }
  TARN_CHECK(flow.status());
  outcome_.statement_type = "SCRIPT";
  return std::move(outcome_);
}

Interpreter::Flow Interpreter::RunList(const ast::Statements& statements) {
  if (const Status live = context_.cancellation.Check(); !live.ok()) return Throw(live.error());
  for (const ast::Statement& statement : statements) {
    if (stopped_) break;
    TARN_TRY(const ast::Jump* jump, RunOne(statement));
    if (jump != nullptr) return jump;
  }
  return nullptr;
}

Interpreter::Flow Interpreter::RunScope(const ast::Statements& statements) {
  // In a session, a name may be taken already. Its DECLARE fails, and the older variable stays.
  std::vector<const ast::Identifier*> own;
  for (const ast::Statement& statement : statements) {
    const auto* declare = statement.As<ast::Declare>();
    if (declare == nullptr) break;
    for (const ast::Identifier& name : declare->names) {
      if (!context_.session.variables.contains(ToLower(name.name))) own.push_back(&name);
    }
  }
  Flow flow = RunList(statements);
  for (const ast::Identifier* name : own) ForgetVariable(context_.session, *name);
  return flow;
}

Interpreter::Flow Interpreter::RunOne(const ast::Statement& statement) {
  frames_.back().at = statement.at;
  frames_.back().span = statement.span;
  if (const Status live = context_.cancellation.Check(); !live.ok()) return Throw(live.error());
  context_.statement_time = context_.services.clock.Now();
  const Flow flow = Dispatch(statement);
  if (!flow.ok()) return Throw(flow.error());
  const ast::Jump* jump = *flow;
  const bool leaves_block = jump != nullptr && !statement.label.empty() &&
                            EqualsIgnoreCase(jump->label.name, statement.label.name);
  return leaves_block ? nullptr : jump;
}

Error Interpreter::Throw(const Error& failure) {
  if (!thrown_) thrown_ = MakeException(frames_, failure);
  return thrown_->error;
}

Interpreter::Flow Interpreter::Dispatch(const ast::Statement& statement) {
  if (context_.dry_run && DependsOnValues(statement)) {
    stopped_ = true;
    return nullptr;
  }
  if (const auto* jump = statement.As<ast::Jump>()) return jump;
  if (const auto* block = statement.As<ast::Block>()) return RunBlock(*block);
  if (const auto* branches = statement.As<ast::Conditional>()) return RunConditional(*branches);
  if (const auto* loop = statement.As<ast::Loop>()) return RunLoop(*loop, statement.label);
  if (const auto* loop = statement.As<ast::ForIn>()) return RunForIn(*loop, statement.label);
  if (const auto* declare = statement.As<ast::Declare>()) {
    TARN_CHECK(RunDeclare(*declare));
  } else if (const auto* set = statement.As<ast::Set>()) {
    TARN_CHECK(RunSet(*set));
  } else if (const auto* raise = statement.As<ast::Raise>()) {
    TARN_CHECK(RunRaise(*raise));
  } else if (const auto* call = statement.As<ast::CallProcedure>()) {
    TARN_CHECK(RunCall(*call));
  } else if (const auto* execute = statement.As<ast::ExecuteImmediate>()) {
    TARN_CHECK(RunExecuteImmediate(*execute));
  } else {
    TARN_CHECK(RunSqlStatement(statement));
  }
  return nullptr;
}

Interpreter::Flow Interpreter::RunBlock(const ast::Block& block) {
  Flow flow = RunScope(block.body);
  if (flow.ok() || !block.has_handler || !IsCatchable(flow.error())) return flow;
  const Exception caught = *std::exchange(thrown_, std::nullopt);
  const Exception* outer = std::exchange(handling_, &caught);
  ExposeException(handling_, context_.session);
  flow = RunList(block.handler);
  handling_ = outer;
  ExposeException(handling_, context_.session);
  return flow;
}

Interpreter::Flow Interpreter::RunConditional(const ast::Conditional& conditional) {
  // Holds the operand while the branches are compared with it.
  const ast::Identifier operand{.name = "$case operand"};
  if (conditional.operand) {
    TARN_TRY(context_.session.variables[ToLower(operand.name)], EvaluateExpr(*conditional.operand));
  }
  const ast::Statements* chosen = &conditional.otherwise;
  Result<bool> holds = false;
  for (const auto& [condition, body] : conditional.branches) {
    const auto name = std::make_shared<ast::Expr>(condition->at, condition->span, false,
                                                  ast::Name{operand.name, true});
    holds = conditional.operand ? Holds({condition->at, condition->span, false,
                                         ast::Binary{ast::Binary::Op::kEqual, name, condition}})
                                : Holds(*condition);
    if (holds.ok() && !*holds) continue;
    chosen = &body;
    break;
  }
  ForgetVariable(context_.session, operand);
  TARN_CHECK(holds.status());
  return RunList(*chosen);
}

Interpreter::Flow Interpreter::RunLoop(const ast::Loop& loop, const ast::Identifier& label) {
  while (!stopped_) {
    if (loop.while_condition) {
      TARN_TRY(const bool enter, Holds(*loop.while_condition));
      if (!enter) break;
    }
    TARN_TRY(const ast::Jump* jump, RunList(loop.body));
    if (!Continues(jump, label)) return jump;
    if (loop.until_condition) {
      TARN_TRY(const bool done, Holds(*loop.until_condition));
      if (done) break;
    }
  }
  return nullptr;
}

Interpreter::Flow Interpreter::RunForIn(const ast::ForIn& loop, const ast::Identifier& label) {
  constexpr int64_t kRowsAtOnce = 1024;
  const ast::Statement query{loop.query->at, loop.query->span, {}, loop.query};
  frames_.back().at = query.at;
  frames_.back().span = query.span;
  TARN_TRY(const Outcome result, RunChild("EXPRESSION", [&] {
             return RunStatement(context_, query, frames_.back().text);
           }));
  for (int64_t next = 0; next < result.rows->size() && !stopped_;) {
    TARN_TRY(const Batch batch, result.rows->Read(next, kRowsAtOnce));
    for (size_t row = 0; row < batch.rows; ++row, ++next) {
      const Value value = RowAsStruct(result.rows->schema(), batch, row);
      TARN_CHECK(DeclareVariable(context_.session, loop.variable, {.type = value.type()}, value));
      Flow flow = RunList(loop.body);
      ForgetVariable(context_.session, loop.variable);
      if (!flow.ok() || !Continues(*flow, label)) return flow;
    }
  }
  return nullptr;
}

Status Interpreter::RunRaise(const ast::Raise& raise) {
  if (!raise.message) {
    thrown_ = *handling_;
    return thrown_->error;
  }
  TARN_TRY(const Value message, EvaluateExpr(*raise.message, TypeKind::kString));
  thrown_ =
      MakeException(frames_, QueryError("{}", message.is_null() ? "" : message.text()), message);
  return thrown_->error;
}

Status Interpreter::RunDeclare(const ast::Declare& declare) {
  Field field;
  if (declare.type) {
    TARN_TRY(field, sql::AnalyzeColumn(declare.names[0].name, *declare.type));
  }
  Value value = Value::Null(field.type);
  if (declare.value) {
    TARN_TRY(value,
             EvaluateExpr(*declare.value, declare.type ? std::optional(field.type) : std::nullopt));
  }
  if (!declare.type) field.type = value.type();
  for (const ast::Identifier& name : declare.names) {
    TARN_CHECK(DeclareVariable(context_.session, name, field, value));
  }
  return Ok();
}

Status Interpreter::RunSet(const ast::Set& set) {
  std::vector<StructField> targets;
  for (const ast::Identifier& name : set.names) {
    TARN_TRY(targets.emplace_back().type,
             set.system ? SystemVariableType(name) : VariableType(context_.session, name));
  }
  // `SET (x) = (1)` has a tuple on its left only.
  const bool tuple = set.tuple && (targets.size() > 1 || !set.value->parenthesized);
  TARN_TRY(const Value value,
           EvaluateExpr(*set.value, tuple ? Type::Struct(targets) : targets[0].type));
  if (set.system) return AssignSystemVariable(context_, set.names[0], value);
  if (!tuple) return AssignVariable(context_, set.names[0], value);
  for (size_t i = 0; i < targets.size(); ++i) {
    TARN_CHECK(
        AssignVariable(context_, set.names[i],
                       value.is_null() ? Value::Null(targets[i].type) : Value(value.cell()[i])));
  }
  return Ok();
}

Result<RowsPtr> Interpreter::RunSqlStatement(const ast::Statement& statement) {
  std::map<std::string, Value>& system = context_.session.system_variables;
  TARN_TRY(Outcome outcome, RunChild("STATEMENT", [&] {
             return RunStatement(context_, statement, frames_.back().text);
           }));
  system["row_count"] = outcome.statistics.contains("numDmlAffectedRows")
                            ? Value::Int64(IntegerAt(outcome.statistics, "numDmlAffectedRows"))
                            : Value::Null(TypeKind::kInt64);
  if (!options_.first_select || !outcome_.rows) {
    outcome_.rows = outcome.rows;
    outcome_.destination = outcome.rows ? std::move(outcome.destination) : std::nullopt;
  }
  stopped_ = context_.dry_run && IsDdl(statement) && !CreatesTemporaryFunction(statement);
  return std::move(outcome.rows);
}

Result<Value> Interpreter::EvaluateExpr(const ast::Expr& expr, const std::optional<Type>& type) {
  context_.statement_time = context_.services.clock.Now();
  const auto environment = MakeEnvironment(context_);
  TARN_TRY(
      const sql::ExprPtr analyzed,
      sql::AnalyzeExpression(*environment, expr, {.type = type, .clause = "a script expression"}));
  if (!ReadsTable(analyzed)) return Evaluate(context_, analyzed, outcome_.cost);
  const ScopedValue at(frames_.back().at, expr.at);
  const ScopedValue span(frames_.back().span, expr.span);
  Value value;
  TARN_CHECK(RunChild("EXPRESSION", [&]() -> Result<Outcome> {
    Outcome outcome{.statement_type = "SELECT"};
    TARN_TRY(value, Evaluate(context_, analyzed, outcome.cost));
    return outcome;
  }));
  return value;
}

Result<bool> Interpreter::Holds(const ast::Expr& condition) {
  frames_.back().at = condition.at;
  frames_.back().span = condition.span;
  TARN_TRY(const Value value, EvaluateExpr(condition, TypeKind::kBool));
  return !value.is_null() && value.boolean();
}

Result<Outcome> Interpreter::RunChild(std::string_view kind,
                                      const std::function<Result<Outcome>()>& work) {
  const Micros started = context_.services.clock.Now();
  context_.dependencies.reset();  // a script's statements are not cached
  std::map<std::string, Value>& system = context_.session.system_variables;
  const std::string id = Format("script_job_{}_{}", RandomHex(32), children_);
  const ScopedValue current(
      system.try_emplace("current_job_id", Value::String(context_.job_id)).first->second,
      Value::String(id));
  std::optional<Cancellation::Step> step;
  if (options_.statement_timeout > 0)
    step.emplace(context_.cancellation, SteadyNow() + options_.statement_timeout);
  Result<Outcome> outcome = work();
  if (outcome.ok()) outcome_.cost.Add(outcome->cost);
  if (context_.record_child && !context_.dry_run) {
    const Frame& frame = frames_.back();
    context_.record_child(id, frame.span.In(frame.text), outcome, started,
                          ScriptStatistics(frames_, kind));
    system["last_job_id"] = Value::String(id);
    ++children_;
  }
  ExposeProgress();
  return outcome;
}

void Interpreter::ExposeProgress() {
  std::map<std::string, Value>& system = context_.session.system_variables;
  system["script.bytes_billed"] = Value::Int64(outcome_.cost.bytes_billed);
  system["script.bytes_processed"] = Value::Int64(outcome_.cost.bytes_processed);
  system["script.slot_ms"] = Value::Int64(outcome_.cost.cpu_time / kMillisecond);
  system["script.num_child_jobs"] = Value::Int64(children_);
}

}  // namespace tarn::jobs
