// The syntax tree of queries and of DML.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "sql/syntax/ast.h"

namespace tarn::ast {

struct FromItem;
using FromPtr = std::shared_ptr<const FromItem>;

// ---- Operators that follow a FROM item or a pipe

struct Pivot {
  std::vector<AliasedExpr> aggregates;
  ExprPtr column;
  std::vector<AliasedExpr> values;
  Identifier alias;
};

struct Unpivot {
  struct Group {
    std::vector<Identifier> columns;
    ExprPtr label;                   // a string or integer literal
    std::vector<Identifier> tables;  // one for each column: the `t` of `t.c`, or empty
  };

  bool include_nulls = false;
  std::vector<Identifier> value_columns;
  Identifier name_column;
  std::vector<Group> groups;
  Identifier alias;
};

// TABLESAMPLE method (size {PERCENT | ROWS}) [REPEATABLE(seed)].
struct Sample {
  Identifier method;
  ExprPtr size;
  bool percent = true;
  ExprPtr seed;
};

struct RowPattern {
  enum class Kind : uint8_t { kEmpty, kSymbol, kStart, kEnd, kSequence, kAlternation, kRepetition };

  SourceLocation at;
  Kind kind = Kind::kEmpty;
  Identifier symbol;
  std::vector<RowPattern> operands;  // one for kRepetition
  // kRepetition: integer literals or parameters. No `min` is 0 and no `max` is unbounded.
  ExprPtr min;
  ExprPtr max;
  bool reluctant = false;
};

struct MatchRecognize {
  std::vector<ExprPtr> partition_by;
  std::vector<OrderItem> order_by;
  std::vector<AliasedExpr> measures;
  bool skip_to_next_row = false;  // else AFTER MATCH SKIP PAST LAST ROW
  RowPattern pattern;
  std::vector<AliasedExpr> definitions;  // the alias is the symbol
  std::vector<Option> options;
  Identifier alias;
};

struct TableOperator {
  SourceLocation at;
  std::variant<Pivot, Unpivot, Sample, MatchRecognize> node;
};

// ---- FROM

// A table, a CTE, or a path from an earlier item to an array. A wildcard table's last part ends
// with `*`.
struct TableName {
  Path path;
  ExprPtr system_time;  // FOR SYSTEM_TIME AS OF
};

// UNNEST(array). Also an implicit one that is more than a path, as in `FROM t, t.a[0].b`.
struct Unnest {
  ExprPtr array;
};

struct TableSubquery {
  QueryPtr query;
};

struct TableCall {
  Path function;
  std::vector<Argument> arguments;
};

// Joins nest to the left. In a pipe, `left` is null.
struct Join {
  enum class Kind : uint8_t { kComma, kCross, kInner, kLeft, kRight, kFull };

  SourceLocation at;  // of the join's keyword or comma
  Kind kind = Kind::kInner;
  FromPtr left;
  FromPtr right;
  ExprPtr on;
  std::vector<Identifier> using_columns;
};

// `input` with PIVOT, UNPIVOT, TABLESAMPLE or MATCH_RECOGNIZE. The operator holds the alias.
struct OperatedTable {
  FromPtr input;
  TableOperator op;
};

struct FromItem {
  SourceLocation at;
  std::variant<TableName, Unnest, TableSubquery, TableCall, Join, OperatedTable> node;
  Identifier alias;
  bool with_offset = false;
  Identifier offset_alias;
};

// ---- SELECT

// `expr [AS alias]`, or with `star`: `*` (no expr) and `expr.*`.
struct SelectItem {
  SourceLocation at;
  ExprPtr expr;
  Identifier alias;
  bool star = false;
  std::vector<Identifier> except;
  std::vector<AliasedExpr> replace;
};

// An item of GROUP BY. A parenthesised list of columns is a tuple StructConstructor in `expr`.
struct GroupItem {
  enum class Kind : uint8_t { kExpr, kEmpty, kRollup, kCube, kGroupingSets };

  SourceLocation at;
  Kind kind = Kind::kExpr;  // kEmpty is ()
  ExprPtr expr;
  std::vector<GroupItem> items;  // of ROLLUP, CUBE and GROUPING SETS
  // Only in |> AGGREGATE. `order.expr` is `expr`.
  Identifier alias;
  std::optional<OrderItem> order;
};

struct GroupBy {
  SourceLocation at;
  bool all = false;
  bool and_order = false;  // GROUP AND ORDER BY, only in |> AGGREGATE
  std::vector<GroupItem> items;
};

struct NamedWindow {
  Identifier name;
  Window window;
};

struct Select {
  enum class As : uint8_t { kColumns, kStruct, kValue };

  SourceLocation at;
  Identifier privacy;  // SELECT WITH {DIFFERENTIAL_PRIVACY | AGGREGATION_THRESHOLD}
  std::vector<Option> privacy_options;
  bool distinct = false;
  As as = As::kColumns;
  std::vector<SelectItem> items;
  FromPtr from;
  ExprPtr where;
  std::optional<GroupBy> group_by;
  ExprPtr having;
  ExprPtr qualify;
  std::vector<NamedWindow> windows;
};

// Two or more inputs under one operator; the parser refuses a mix. In a pipe, the pipe's input is
// the first and is not listed.
struct SetOperation {
  enum class Op : uint8_t { kUnion, kIntersect, kExcept };
  // How columns pair up. BY NAME and STRICT CORRESPONDING are kStrict, CORRESPONDING is kInner,
  // and a prefix INNER, LEFT, FULL or OUTER overrides either.
  enum class Match : uint8_t { kByPosition, kStrict, kInner, kLeft, kFull };

  SourceLocation at;  // of the first operator
  Op op = Op::kUnion;
  bool distinct = false;
  Match match = Match::kByPosition;
  bool corresponding = false;       // spelled CORRESPONDING, not BY NAME
  std::vector<Identifier> columns;  // ON (...) or BY (...)
  std::vector<QueryPtr> inputs;
};

// A query that is only a FROM clause.
struct FromQuery {
  FromPtr from;
};

struct Cte {
  Identifier name;
  QueryPtr query;
};

struct With {
  bool recursive = false;
  std::vector<Cte> ctes;
};

struct OrderBy {
  std::vector<OrderItem> items;
};

struct Limit {
  ExprPtr count;
  ExprPtr offset;
};

// ---- Pipes

// |> EXTEND, and |> WINDOW.
struct PipeExtend {
  std::vector<SelectItem> items;
  std::vector<NamedWindow> windows;
};

struct PipeSet {
  std::vector<AliasedExpr> items;  // the alias is the column
};

struct PipeDrop {
  std::vector<Identifier> columns;
};

struct PipeRename {
  struct Item {
    Identifier from;
    Identifier to;
  };

  std::vector<Item> items;
};

struct PipeAs {
  Identifier alias;
};

struct PipeWhere {
  ExprPtr condition;
};

struct PipeAggregate {
  struct Item {
    SelectItem item;
    std::optional<OrderItem> order;  // ASC or DESC after the item
  };

  std::vector<Item> items;
  std::optional<GroupBy> group_by;
};

struct PipeDistinct {};

// The pipe's input is the function's first table argument.
struct PipeCall {
  TableCall call;
  Identifier alias;
};

struct PipeOperator {
  SourceLocation at;
  // A Select here has only `distinct`, `as`, `items` and `windows`.
  std::variant<Select, PipeExtend, PipeSet, PipeDrop, PipeRename, PipeAs, PipeWhere, PipeAggregate,
               PipeDistinct, PipeCall, Join, OrderBy, Limit, SetOperation, With, TableOperator>
      node;
};

// The parts apply in the order listed. A QueryPtr body is a query in parentheses.
struct Query {
  SourceLocation at;
  Span span;
  With with;
  std::variant<Select, SetOperation, FromQuery, QueryPtr> body;
  std::vector<OrderItem> order_by;
  Limit limit;
  std::vector<PipeOperator> pipes;
};

// ---- DML

struct Assignment {
  ExprPtr target;  // a Name under any FieldAccess and Subscript
  ExprPtr value;   // may be Default
};

struct ValuesRow {
  SourceLocation at;
  std::vector<ExprPtr> values;  // each may be Default
};

struct Insert {
  Path table;
  std::vector<Identifier> columns;
  std::vector<ValuesRow> rows;
  QueryPtr query;  // in place of rows
};

// The parser leaves a missing WHERE, here and in Delete, for the analyzer to refuse.
struct Update {
  Path table;
  Identifier alias;
  std::vector<Assignment> assignments;
  FromPtr from;
  ExprPtr where;
};

struct Delete {
  Path table;
  Identifier alias;
  ExprPtr where;
};

struct MergeClause {
  enum class When : uint8_t { kMatched, kNotMatchedByTarget, kNotMatchedBySource };
  enum class Action : uint8_t { kInsert, kUpdate, kDelete };

  SourceLocation at;
  When when = When::kMatched;
  ExprPtr condition;
  Action action = Action::kDelete;
  std::vector<Assignment> assignments;  // kUpdate
  std::vector<Identifier> columns;      // kInsert
  std::optional<ValuesRow> row;         // kInsert; absent for INSERT ROW
};

struct Merge {
  Path table;
  Identifier alias;
  FromPtr source;
  ExprPtr on;
  std::vector<MergeClause> clauses;
};

struct Truncate {
  Path table;
  ExprPtr where;
};

struct Dml {
  SourceLocation at;
  std::variant<Insert, Update, Delete, Merge, Truncate> node;
};

}  // namespace tarn::ast
