// Names, and where each can be seen from.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/analyzer/analysis.h"
#include "sql/analyzer/expr_index.h"
#include "sql/analyzer/operand.h"

namespace tarn::ast {
struct Call;
struct NamedWindow;
}  // namespace tarn::ast

namespace tarn::sql {

struct CteBinding;
struct Scope;

struct NamedColumn {
  std::string name;     // empty if it has none
  ExprPtr value;        // simple: a column, or a field of a value table's row
  bool pseudo = false;  // left out of `*`
};

// A table's alias.
struct RangeVariable {
  std::string name;
  std::shared_ptr<const std::vector<NamedColumn>> columns;
  ExprPtr row;  // of a value table, which then has no `columns`

  // What the bare name means: `row`, or a STRUCT of the columns.
  ExprPtr AsValue() const;
};

// What a FROM clause or a pipe makes visible.
struct Names {
  std::vector<NamedColumn> columns;
  std::vector<RangeVariable> ranges;
  // Set if this is a single value table. `columns` are then the fields of a STRUCT row, or the row.
  ExprPtr row;

  static Names OfValueTable(ExprPtr row, std::string_view alias);
  // Makes `alias`, unless it is empty, the one range variable.
  void SetAlias(std::string_view alias);
  const RangeVariable* FindRange(std::string_view name) const;
};

// The one column called `name`, or nullptr. Two are an error.
Result<const NamedColumn*> FindColumn(std::span<const NamedColumn> columns, std::string_view name,
                                      SourceLocation at);
// "; Did you mean x?" if one of `candidates` is close to `name`.
std::string Suggestion(std::string_view name, std::span<const std::string> candidates);

// A relation, with the names that expressions over it use.
struct Rows {
  RelationPtr relation;
  Names names;
};

// A query's result. It has a name, maybe empty, for each of the relation's columns.
struct Output {
  RelationPtr relation;
  std::vector<std::string> names;
  bool value_table = false;
  // The SELECT list as written, if there is one: its literals still coerce as literals.
  std::vector<Operand> written;

  // Column `index`, as an operand over `relation`.
  Operand OperandAt(size_t index, SourceLocation at) const;
};

// The aggregate and window calls of one query block, gathered as its expressions are resolved.
// Each call's place in its expression is taken by a reference to its result.
struct Calls {
  enum class Inside : uint8_t { kNothing, kWindow, kAggregate };
  struct Grouping {
    ColumnDef column;
    ExprPtr key;
    SourceLocation at;
  };
  // A column of the block's input that was named outside any aggregate.
  struct Use {
    ExprPtr value;
    std::string name;
    SourceLocation at;
  };

  // A call of a SQL function, and what it became.
  struct Expansion {
    std::string routine;
    std::vector<ExprPtr> arguments;
    ExprPtr value;
  };

  std::span<const ast::NamedWindow> named_windows;
  // Sees each call first, where a clause has functions of its own. It gives nullptr to pass.
  std::function<Result<ExprPtr>(const Scope&, const ast::Call&, SourceLocation)> intercept;

  std::vector<Computed> inputs;  // computed before grouping
  std::vector<AggregateCall> aggregates;
  ExprIndex plain_aggregates;  // those that can be shared, each as a scalar call
  std::vector<Grouping> groupings;
  std::vector<WindowCall> windows;
  std::vector<Use> uses;
  std::vector<Expansion> expansions;
  // The calls seen, counting those that turned out to repeat an earlier one.
  int aggregates_seen = 0;
  int windows_seen = 0;
  // The innermost call whose arguments are being resolved.
  Inside inside = Inside::kNothing;

  void NoteUse(Use use) {
    if (inside != Inside::kAggregate) uses.push_back(std::move(use));
  }
};

// The text being analyzed: the statement, or the body of a view or a routine that it uses.
struct Source {
  Analysis& analysis;
  Environment& environment;
  bool sees_variables = true;  // and query parameters
  Names arguments;             // of a routine
  int view_depth = 0;
  int routine_depth = 0;
  std::string_view routine;  // whose body this is

  // A stored text that this one uses. Its names resolve in `home`, or else where this one's do.
  Source Stored(Environment* home) const {
    return {analysis, home != nullptr ? *home : environment, false, {}, view_depth, routine_depth};
  }
};

// Gives the SELECT-list item that an alias names, or nullptr.
using AliasLookup = std::function<Result<ExprPtr>(std::string_view name, SourceLocation at)>;

// A place in a query. It refers to its surroundings, so it must not outlive them.
struct Scope {
  const Source& source;
  const Scope* outer = nullptr;
  const Names* names = nullptr;
  const AliasLookup* aliases = nullptr;  // these hide `names`
  CteBinding* ctes = nullptr;            // the innermost

  // Around the query of a statement or a view, or of an entry of WITH RECURSIVE.
  enum class Root : uint8_t { kNo, kTopLevel, kRecursiveEntry } root = Root::kNo;

  std::string_view clause;  // for errors: "WHERE clause"
  Calls* calls = nullptr;
  bool allows_aggregates = false;
  bool allows_windows = false;
  // Set where `names` are the variables of a WITH expression: what that expression is inside.
  std::optional<Calls::Inside> variables_inside;

  Analysis& analysis() const { return source.analysis; }
  std::string_view zone() const { return source.analysis.zone(); }
  // A clause of a query inside this place, over `input`.
  Scope Inner(const Names& input, std::string_view inner_clause) const {
    return {.source = source, .outer = this, .names = &input, .ctes = ctes, .clause = inner_clause};
  }
};

// What a name means: a range variable, a value, or neither if it is unknown.
struct Meaning {
  const RangeVariable* range = nullptr;
  ExprPtr value;
  Calls* calls = nullptr;  // of the block that it belongs to
};

// Looks outwards through the enclosing queries, then at routine arguments and script variables.
Result<Meaning> LookUp(const Scope& scope, std::string_view name, SourceLocation at);
Error UnrecognizedName(const Scope& scope, std::string_view name, SourceLocation at);

}  // namespace tarn::sql
