#include "jobs/script/script_check.h"

#include <algorithm>
#include <set>

#include "jobs/query_environment.h"
#include "jobs/script/scoped_value.h"
#include "sql/analyzer/analyzer.h"
#include "sql/syntax/parser.h"

namespace tarn::jobs {
namespace {

constexpr size_t kDeepestNesting = 50;

class StructureCheck {
 public:
  explicit StructureCheck(std::span<const sql::Routine::Parameter> parameters) {
    for (const auto& parameter : parameters) variables_.insert(ToLower(parameter.name));
  }

  Status CheckList(const ast::Statements& statements, bool may_declare) {
    std::vector<std::string> declared;
    for (const ast::Statement& statement : statements) {
      const auto* declare = statement.As<ast::Declare>();
      if (declare == nullptr) {
        may_declare = may_declare && SetsLocation(statement);
        TARN_CHECK(CheckStatement(statement));
        continue;
      }
      if (!may_declare) {
        return SqlError(statement.at,
                        "Variable declarations are allowed only at the start of a block or script");
      }
      for (const ast::Identifier& name : declare->names) {
        TARN_CHECK(Declare(name));
        declared.push_back(ToLower(name.name));
      }
    }
    for (const std::string& name : declared) variables_.erase(name);
    return Ok();
  }

 private:
  static bool IsLoop(const ast::Statement* statement) {
    return statement->As<ast::Loop>() != nullptr || statement->As<ast::ForIn>() != nullptr;
  }

  static bool SetsLocation(const ast::Statement& statement) {
    const auto* set = statement.As<ast::Set>();
    return set != nullptr && set->system && EqualsIgnoreCase(set->names[0].name, "location");
  }

  Status Declare(const ast::Identifier& name) {
    if (variables_.insert(ToLower(name.name)).second) return Ok();
    return SqlError(name.at, "Variable '{}' redeclaration", name.name);
  }

  const ast::Statement* FindLabel(const ast::Identifier& label) const {
    const auto found = std::ranges::find_if(enclosing_, [&](const ast::Statement* outer) {
      return EqualsIgnoreCase(outer->label.name, label.name);
    });
    return found == enclosing_.end() ? nullptr : *found;
  }

  Status CheckJump(const ast::Jump& jump, SourceLocation at) const {
    if (jump.kind == ast::Jump::Kind::kReturn) return Ok();
    const bool continues = jump.kind == ast::Jump::Kind::kContinue;
    if (jump.label.empty()) {
      if (std::ranges::any_of(enclosing_, IsLoop)) return Ok();
      return SqlError(at, "{} is only allowed inside of a loop body",
                      continues ? "CONTINUE" : "BREAK");
    }
    const ast::Statement* target = FindLabel(jump.label);
    if (target == nullptr) return SqlError(jump.label.at, "Invalid label: {}", jump.label.name);
    if (!continues || IsLoop(target)) return Ok();
    return SqlError(at, "CONTINUE needs the label of a loop, but {} labels a block",
                    jump.label.name);
  }

  Status CheckStatement(const ast::Statement& statement) {
    if (const auto* jump = statement.As<ast::Jump>()) return CheckJump(*jump, statement.at);
    if (const auto* raise = statement.As<ast::Raise>();
        raise != nullptr && !raise->message && !in_handler_) {
      return SqlError(statement.at,
                      "Cannot re-raise an existing exception outside of an exception handler");
    }
    if (!statement.label.empty() && FindLabel(statement.label) != nullptr) {
      return SqlError(statement.at, "Label {} is already in use", statement.label.name);
    }
    if (enclosing_.size() > kDeepestNesting) {
      return SqlError(statement.at, "Script statements are nested more than {} levels deep",
                      kDeepestNesting);
    }
    enclosing_.push_back(&statement);
    TARN_CHECK(CheckChildren(statement));
    enclosing_.pop_back();
    return Ok();
  }

  Status CheckChildren(const ast::Statement& statement) {
    if (const auto* block = statement.As<ast::Block>()) {
      TARN_CHECK(CheckList(block->body, /*may_declare=*/true));
      const ScopedValue handling(in_handler_, true);
      return CheckList(block->handler, /*may_declare=*/false);
    }
    if (const auto* conditional = statement.As<ast::Conditional>()) {
      for (const auto& branch : conditional->branches) {
        TARN_CHECK(CheckList(branch.body, /*may_declare=*/false));
      }
      return CheckList(conditional->otherwise, /*may_declare=*/false);
    }
    if (const auto* loop = statement.As<ast::ForIn>()) {
      TARN_CHECK(Declare(loop->variable));
      TARN_CHECK(CheckList(loop->body, /*may_declare=*/false));
      variables_.erase(ToLower(loop->variable.name));
    }
    const auto* loop = statement.As<ast::Loop>();
    return loop == nullptr ? Ok() : CheckList(loop->body, /*may_declare=*/false);
  }

  std::set<std::string> variables_;
  std::vector<const ast::Statement*> enclosing_;
  bool in_handler_ = false;
};

// Analyzes the leading declarations, queries and DML, with every variable NULL.
Status AnalyzeLeading(Context& context, const ast::Statements& statements) {
  for (const ast::Statement& statement : statements) {
    const auto environment = MakeEnvironment(context);
    const auto* declare = statement.As<ast::Declare>();
    const auto* dml = statement.As<ast::Dml>();
    if (declare != nullptr && declare->type) {
      TARN_TRY(const Field field, sql::AnalyzeColumn("", *declare->type));
      for (const ast::Identifier& name : declare->names) {
        context.session.variables[ToLower(name.name)] = Value::Null(field.type);
      }
    } else if (const auto* query = statement.As<ast::QueryPtr>()) {
      TARN_CHECK(sql::AnalyzeQuery(*environment, **query));
    } else if (dml != nullptr && !std::holds_alternative<ast::Truncate>(dml->node)) {
      TARN_CHECK(sql::AnalyzeDml(*environment, *dml));
    } else if (const auto* set = statement.As<ast::Set>(); set != nullptr && !set->system) {
      TARN_CHECK(sql::AnalyzeExpression(*environment, *set->value));
    } else {
      const auto* block = statement.As<ast::Block>();
      return block == nullptr || block->has_handler ? Ok() : AnalyzeLeading(context, block->body);
    }
  }
  return Ok();
}

}  // namespace

Status CheckScript(const ast::Statements& statements,
                   std::span<const sql::Routine::Parameter> parameters) {
  return StructureCheck(parameters).CheckList(statements, /*may_declare=*/true);
}

Status CheckProcedure(Context& context, const sql::Routine& procedure, bool strict) {
  TARN_TRY(const ast::Script body, ParseScript(procedure.body));
  TARN_CHECK(CheckScript(body.statements, procedure.parameters));
  const ScopedValue variables(context.session.variables, {});
  for (const sql::Routine::Parameter& parameter : procedure.parameters) {
    if (!parameter.type) return Ok();
    context.session.variables[ToLower(parameter.name)] = Value::Null(*parameter.type);
  }
  const Status analyzed = strict ? AnalyzeLeading(context, body.statements) : Ok();
  // Other faults may come of the NULLs that stand in for the variables.
  if (analyzed.ok() || (!analyzed.Is(Reason::kNotFound) &&
                        !analyzed.error().message.starts_with("Unrecognized name"))) {
    return Ok();
  }
  return QueryError(
      "Error validating procedure body (add OPTIONS(strict_mode=false) to suppress): {}",
      analyzed.error().message);
}

}  // namespace tarn::jobs
