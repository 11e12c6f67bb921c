// The syntax tree of statements: DDL, access control, transfers and the procedural language.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/syntax/ast_query.h"

namespace tarn::ast {

struct Statement;
using Statements = std::vector<Statement>;

// `query` without any parentheses that enclose all of it.
const Query& Unparenthesized(const Query& query);

// ---- DDL

enum class Object : uint8_t {
  kSchema,
  kTable,
  kExternalTable,
  kSnapshotTable,
  kView,
  kMaterializedView,
  kFunction,
  kTableFunction,
  kProcedure,
};

// As SQL spells it: "MATERIALIZED VIEW".
std::string_view ObjectName(Object object);

// What every CREATE starts with, and its OPTIONS.
struct Creation {
  Object object = Object::kTable;
  Path name;
  bool or_replace = false;
  bool temporary = false;
  bool if_not_exists = false;
  std::vector<Option> options;
};

// NOT NULL and OPTIONS are on the type.
struct ColumnDefinition {
  Identifier name;
  TypePtr type;
  ExprPtr default_value;
};

// A primary key or, with `referenced_table`, a foreign key.
struct Constraint {
  SourceLocation at;
  Identifier name;
  bool if_not_exists = false;  // only in ALTER TABLE
  std::vector<Identifier> columns;
  Path referenced_table;
  std::vector<Identifier> referenced_columns;
};

// The clauses that shape a table. Constraints written on a column are in `constraints` too.
struct TableShape {
  std::vector<ColumnDefinition> columns;
  std::vector<Constraint> constraints;
  std::optional<std::string> default_collation;
  ExprPtr partition_by;
  std::vector<Identifier> cluster_by;
  Path connection;
  // WITH PARTITION COLUMNS; an empty list asks for them to be detected.
  std::optional<std::vector<ColumnDefinition>> hive_columns;
};

struct CreateSchema {
  Creation head;
  std::optional<std::string> default_collation;
};

struct UndropSchema {
  Creation head;
};

// A table, an external table or a snapshot.
struct CreateTable {
  enum class From : uint8_t { kNothing, kLike, kCopy, kClone };

  Creation head;
  TableShape shape;
  From from = From::kNothing;
  TableName source;
  QueryPtr query;
};

// A column of a view or of an index: `name [OPTIONS(...)]`.
struct NamedOptions {
  Identifier name;
  std::vector<Option> options;
};

// A view or a materialized view.
struct CreateView {
  Creation head;
  std::vector<NamedOptions> columns;
  TableShape shape;  // PARTITION BY and CLUSTER BY
  QueryPtr query;
};

struct RoutineParameter {
  enum class Mode : uint8_t { kDefault, kIn, kOut, kInOut };

  Identifier name;
  Mode mode = Mode::kDefault;
  TypePtr type;        // null for ANY TYPE and ANY TABLE; a STRUCT of the columns of TABLE<...>
  bool table = false;  // TABLE<...> or ANY TABLE
  bool not_aggregate = false;
};

// A function, a table function or a procedure.
struct CreateRoutine {
  Creation head;
  bool aggregate = false;
  std::vector<RoutineParameter> parameters;
  TypePtr returns;  // of a table function, a STRUCT of its columns
  std::optional<bool> deterministic;
  Identifier language;
  Path connection;
  std::optional<std::string> code;  // the body, in a language other than SQL
  Span body;                        // else an expression, a query or BEGIN ... END
  SourceLocation body_at;
};

struct Drop {
  Object object = Object::kTable;
  Path name;
  bool if_exists = false;
  bool cascade = false;
};

struct AlterAction {
  enum class Kind : uint8_t {
    kSetOptions,
    kSetDefaultCollation,
    kRename,
    kAddColumn,
    kDropColumn,
    kRenameColumn,
    kAddConstraint,
    kDropConstraint,
    kDropPrimaryKey,
    kSetColumnOptions,
    kSetColumnType,
    kSetColumnDefault,
    kDropColumnDefault,
    kDropColumnNotNull,
  };

  SourceLocation at;
  Kind kind = Kind::kSetOptions;
  bool conditional = false;  // IF EXISTS or IF NOT EXISTS
  // The column or constraint acted on, with any type or default that it is given.
  ColumnDefinition target;
  Path new_name;
  std::vector<Option> options;
  std::string collation;
  Constraint constraint;
};

struct Alter {
  Object object = Object::kTable;
  Path name;
  bool if_exists = false;
  std::vector<AlterAction> actions;
};

enum class IndexKind : uint8_t { kSearch, kVector };

struct CreateIndex {
  IndexKind kind = IndexKind::kSearch;
  bool or_replace = false;
  bool if_not_exists = false;
  Identifier name;
  Path table;
  bool all_columns = false;
  std::vector<NamedOptions> columns;  // with `all_columns`, those WITH COLUMN OPTIONS
  std::vector<Identifier> stored;
  ExprPtr partition_by;
  std::vector<Option> options;
  Span definition;  // all that follows the table's name
};

struct DropIndex {
  IndexKind kind = IndexKind::kSearch;
  bool if_exists = false;
  Identifier name;
  Path table;
};

// ---- Access control

struct CreateRowAccessPolicy {
  Identifier name;
  Path table;
  bool or_replace = false;
  bool if_not_exists = false;
  std::vector<ExprPtr> grantees;
  ExprPtr filter;
};

struct DropRowAccessPolicy {
  Identifier name;  // empty for DROP ALL ROW ACCESS POLICIES
  Path table;
  bool if_exists = false;
};

// GRANT and REVOKE.
struct Grant {
  bool revoke = false;
  std::vector<Identifier> roles;
  std::optional<Object> object;  // absent for a project
  Path name;
  std::vector<ExprPtr> grantees;
};

// CREATE, ALTER ... SET OPTIONS and DROP, of a CAPACITY, a RESERVATION or an ASSIGNMENT.
struct SlotDefinition {
  std::string_view verb;
  std::string_view object;
  bool conditional = false;  // IF EXISTS or IF NOT EXISTS
  Path name;
  std::vector<Option> options;
};

// ---- Transfers

struct ExportData {
  Path connection;
  std::vector<Option> options;
  QueryPtr query;
};

struct LoadData {
  Creation head;
  bool overwrite = false;
  TableShape shape;
  ExprPtr partition;  // [OVERWRITE] PARTITIONS(condition)
  bool overwrite_partition = false;
  std::vector<Option> files;
};

// A statement of BigQuery's that is recognised by its first words only, such as CREATE MODEL.
struct Unparsed {
  std::string what;
};

// ---- The procedural language

struct Declare {
  std::vector<Identifier> names;
  TypePtr type;
  ExprPtr value;
};

// SET x = ..., SET (x, y) = ... and SET @@x = ....
struct Set {
  std::vector<Identifier> names;
  bool tuple = false;
  bool system = false;
  ExprPtr value;
};

struct ExecuteImmediate {
  ExprPtr sql;
  std::vector<Identifier> into;
  std::vector<AliasedExpr> arguments;
};

// BEGIN ... [EXCEPTION WHEN ERROR THEN ...] END.
struct Block {
  Statements body;
  bool has_handler = false;
  Statements handler;
};

// IF, and CASE with or without an operand.
struct Conditional {
  struct Branch {
    ExprPtr condition;
    Statements body;
  };

  ExprPtr operand;
  std::vector<Branch> branches;
  Statements otherwise;
};

// LOOP, WHILE and REPEAT.
struct Loop {
  ExprPtr while_condition;
  Statements body;
  ExprPtr until_condition;
};

struct ForIn {
  Identifier variable;
  QueryPtr query;
  Statements body;
};

struct Jump {
  enum class Kind : uint8_t { kBreak, kContinue, kReturn };

  Kind kind = Kind::kReturn;
  Identifier label;
};

struct Raise {
  ExprPtr message;
};

struct CallProcedure {
  Path procedure;
  std::vector<Argument> arguments;
};

struct Assert {
  ExprPtr condition;
  std::optional<std::string> description;
};

enum class Transaction : uint8_t { kBegin, kCommit, kRollback };

struct Statement {
  using Node =
      std::variant<QueryPtr, Dml, CreateSchema, UndropSchema, CreateTable, CreateView,
                   CreateRoutine, Drop, Alter, CreateIndex, DropIndex, CreateRowAccessPolicy,
                   DropRowAccessPolicy, Grant, SlotDefinition, ExportData, LoadData, Unparsed,
                   Assert, Transaction, Declare, Set, ExecuteImmediate, Block, Conditional, Loop,
                   ForIn, Jump, Raise, CallProcedure>;

  SourceLocation at;
  Span span;         // without the semicolon
  Identifier label;  // of a block or a loop
  Node node;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&node);
  }
};

struct Script {
  Statements statements;
};

}  // namespace tarn::ast
