// The syntax tree of expressions and types. Queries are in ast_query.h, statements in
// ast_statement.h. Nodes are immutable, own their text, and keep names as written, unquoted.
// An absent part is a null pointer, an empty optional, or an empty name or list.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace tarn::ast {

struct Expr;
struct Query;
struct Type;
using ExprPtr = std::shared_ptr<const Expr>;
using QueryPtr = std::shared_ptr<const Query>;
using TypePtr = std::shared_ptr<const Type>;

// Byte offsets into the parsed text, from the first token of a node to the end of its last.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  std::string_view In(std::string_view text) const { return text.substr(begin, end - begin); }
};

struct Identifier {
  SourceLocation at;
  std::string name;

  bool empty() const { return name.empty(); }
};

// The name of a table, dataset, routine or procedure. Dots inside backticks separate parts too,
// so `a.b`.c has three. A domain-scoped project, `example.com:p`, is one part.
struct Path {
  SourceLocation at;
  std::vector<std::string> parts;
  bool legacy_colon = false;  // written project:dataset.table, which BigQuery refuses
  // How many parts the last identifier holds, as written: 2 in p.`d.t`.
  size_t last_identifier_parts = 1;

  bool empty() const { return parts.empty(); }
  // The parts joined by dots.
  std::string ToString() const;
};

// One entry of OPTIONS(...).
struct Option {
  Identifier name;
  ExprPtr value;
};

// ---- Types

// A struct's field, or a column of a table or of TABLE<...>.
struct Field {
  Identifier name;  // empty for an anonymous struct field
  TypePtr type;
};

struct Type {
  enum class Kind : uint8_t { kNamed, kArray, kStruct, kRange };

  SourceLocation at;
  Kind kind = Kind::kNamed;
  std::string name;                 // kNamed
  TypePtr element;                  // kArray, kRange
  std::vector<Field> fields;        // kStruct
  std::vector<int64_t> parameters;  // STRING(10), NUMERIC(5, 2)
  std::optional<std::string> collation;
  // These appear only in column definitions, at any depth.
  bool not_null = false;
  std::vector<Option> options;
};

// ---- Clauses that expressions and queries share

struct OrderItem {
  enum class Nulls : uint8_t { kDefault, kFirst, kLast };

  ExprPtr expr;
  ExprPtr collation;  // ORDER BY x COLLATE 'und:ci'
  bool descending = false;
  Nulls nulls = Nulls::kDefault;
};

// `expr [[AS] alias]`.
struct AliasedExpr {
  ExprPtr expr;
  Identifier alias;
};

struct FrameBound {
  enum class Kind : uint8_t {
    kUnboundedPreceding,
    kPreceding,
    kCurrentRow,
    kFollowing,
    kUnboundedFollowing,
  };

  SourceLocation at;
  Kind kind = Kind::kCurrentRow;
  ExprPtr offset;  // kPreceding, kFollowing
};

struct Frame {
  SourceLocation at;
  bool range = false;  // RANGE, not ROWS
  FrameBound start;
  FrameBound end;  // CURRENT ROW when there is no BETWEEN
};

// `OVER name` and `OVER (name ...)` both set `base`.
struct Window {
  SourceLocation at;
  Identifier base;
  std::vector<ExprPtr> partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

// ---- Expressions

struct Literal {
  enum class Kind : uint8_t { kNull, kBool, kInteger, kFloat, kString, kBytes };

  Kind kind = Kind::kNull;
  // kBool: "true" or "false". kInteger: decimal or 0x digits, not checked for range. kFloat: as
  // written. A minus sign directly before a number is part of it. kString, kBytes: the value.
  std::string text;
};

// DATE '...', NUMERIC '...', JSON '...', RANGE<DATE> '...'.
struct TypedLiteral {
  TypePtr type;
  std::string text;
};

// A single identifier; a.b is a FieldAccess on a Name. CURRENT_DATE without parentheses is one too.
struct Name {
  std::string name;
  bool quoted = false;
};

struct FieldAccess {
  ExprPtr operand;
  Identifier field;
};

// @name, or ? with its position among the ? of the whole text, from 0.
struct Parameter {
  std::string name;
  int position = -1;
};

// @@name. @@error.message is a FieldAccess on @@error.
struct SystemVariable {
  std::string name;
};

struct Subscript {
  enum class Kind : uint8_t { kPlain, kOffset, kSafeOffset, kOrdinal, kSafeOrdinal };

  ExprPtr operand;
  Kind kind = Kind::kPlain;
  ExprPtr index;
};

struct Unary {
  enum class Op : uint8_t { kNot, kMinus, kPlus, kBitNot };

  Op op = Op::kNot;
  ExprPtr operand;
};

struct Binary {
  enum class Op : uint8_t {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kConcat,
    kBitAnd,
    kBitOr,
    kBitXor,
    kShiftLeft,
    kShiftRight,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kLike,
    kNotLike,
    kIsDistinctFrom,
    kIsNotDistinctFrom,
  };

  Op op = Op::kAdd;
  ExprPtr left;
  ExprPtr right;
};

// AND or OR of two or more operands.
struct Logical {
  bool is_and = false;
  std::vector<ExprPtr> operands;
};

struct Is {
  enum class Test : uint8_t { kNull, kTrue, kFalse, kUnknown };

  ExprPtr operand;
  bool negated = false;
  Test test = Test::kNull;
};

struct Between {
  ExprPtr operand;
  bool negated = false;
  ExprPtr low;
  ExprPtr high;
};

// x [NOT] IN ..., and x [NOT] LIKE {ANY | SOME | ALL} .... One of the three sources is set.
struct Quantified {
  enum class Op : uint8_t { kIn, kLikeAny, kLikeAll };

  Op op = Op::kIn;
  ExprPtr operand;
  bool negated = false;
  std::vector<ExprPtr> list;
  QueryPtr query;
  ExprPtr array;  // UNNEST(array)
};

struct Case {
  struct When {
    ExprPtr condition;
    ExprPtr result;
  };

  ExprPtr operand;
  std::vector<When> whens;
  ExprPtr otherwise;
};

struct Cast {
  ExprPtr operand;
  TypePtr type;
  bool safe = false;
  ExprPtr format;
  ExprPtr time_zone;
};

// `part` is a Name, or a Call for WEEK(MONDAY), like a date part among a function's arguments.
struct Extract {
  ExprPtr part;
  ExprPtr operand;
  ExprPtr time_zone;
};

// INTERVAL value part [TO last_part].
struct Interval {
  ExprPtr value;
  Identifier part;
  Identifier last_part;
};

// [...], ARRAY[...] and ARRAY<element_type>[...].
struct ArrayConstructor {
  TypePtr element_type;
  std::vector<ExprPtr> elements;
};

// (a, b), STRUCT(a AS x) and STRUCT<...>(a, b).
struct StructConstructor {
  TypePtr type;  // the whole struct type
  std::vector<AliasedExpr> fields;
  bool is_tuple = false;
};

struct Subquery {
  enum class Kind : uint8_t { kScalar, kArray, kExists };

  Kind kind = Kind::kScalar;
  QueryPtr query;
};

// WITH(a AS 1, b AS a + 1, body).
struct WithExpression {
  std::vector<AliasedExpr> variables;
  ExprPtr body;
};

// Only as an argument: `x -> body`, `(x, i) -> body`.
struct Lambda {
  std::vector<Identifier> parameters;
  ExprPtr body;
};

// Only as an argument: `TABLE name`, `MODEL name`, `CONNECTION name`. A query passed to a table
// function is a scalar Subquery.
struct RelationArgument {
  enum class Kind : uint8_t { kTable, kModel, kConnection };

  Kind kind = Kind::kTable;
  Path path;
};

// The DEFAULT keyword as a value of INSERT or UPDATE.
struct Default {};

struct Argument {
  Identifier name;  // name => value
  ExprPtr value;
};

// A call by name, also of IF, GROUPING, COLLATE, LEFT, RIGHT, RANGE and the like. `SAFE.f` keeps
// its prefix as the first part of `function`.
struct Call {
  enum class Nulls : uint8_t { kDefault, kIgnore, kRespect };

  Path function;
  std::vector<Argument> arguments;
  bool chained = false;  // (x).f(y), whose first argument here is x
  bool star = false;     // COUNT(*), without arguments
  bool distinct = false;
  Nulls nulls = Nulls::kDefault;
  ExprPtr where;                  // SUM(x WHERE ...)
  std::vector<ExprPtr> group_by;  // SUM(AVG(x) GROUP BY ...
  ExprPtr having;                 //     HAVING ...)
  ExprPtr having_extreme;         // HAVING {MAX | MIN} ...
  bool having_max = false;
  std::vector<OrderItem> order_by;
  ExprPtr limit;
  std::shared_ptr<const Window> over;
};

struct Expr {
  using Node = std::variant<Literal, TypedLiteral, Name, FieldAccess, Parameter, SystemVariable,
                            Subscript, Unary, Binary, Logical, Is, Between, Quantified, Case, Cast,
                            Extract, Interval, ArrayConstructor, StructConstructor, Subquery,
                            WithExpression, Lambda, RelationArgument, Default, Call>;

  SourceLocation at;  // of the first token, inside any parentheses
  Span span;          // with the parentheses
  bool parenthesized = false;
  Node node;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&node);
  }
};

}  // namespace tarn::ast
