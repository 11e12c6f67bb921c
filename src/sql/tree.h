// The typed tree: a query with every name resolved to a numbered column, every expression typed
// and every coercion explicit. Nodes are immutable; a pass rebuilds what it changes.
//
// Invariants:
//   1. A column id is unique in its statement and is defined by exactly one node. Views and SQL
//      functions are expanded in place, with fresh ids each time.
//   2. An expression may refer to the outputs of its relation's inputs, to the columns of any
//      query that encloses it (correlation), and to enclosing Let bindings.
//   3. A relation outputs exactly `columns`: any of those that its inputs output or it defines.
//   4. Rows have an order only above a Sort, through Project, Limit and With.
//   5. Depth and size are bounded by the analyzer, so passes may recurse.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/functions/function.h"
#include "sql/table.h"
#include "values/value.h"

namespace tarn::sql {

struct Expr;
struct Relation;
using ExprPtr = std::shared_ptr<const Expr>;
using RelationPtr = std::shared_ptr<const Relation>;

struct ColumnDef {
  int id = 0;
  Type type;
};

struct Computed {
  ColumnDef column;
  ExprPtr value;
};

struct SortKey {
  ExprPtr value;
  bool descending = false;
  bool nulls_first = true;  // always spelled out
};

// ---- Expressions ----

// Also a parameter's or a script variable's value.
struct Literal {
  Value value;
};

struct ColumnRef {
  int id;
};

struct Call {
  const Function* function;
  std::vector<ExprPtr> arguments;
  bool safe = false;
  std::shared_ptr<const void> bound;  // reaches the kernel as KernelCall::bound
};

// To the expression's type, by FindCast, or by FindFormatCast when `format` and `zone` are set.
struct Cast {
  ExprPtr operand;
  bool safe = false;
  ExprPtr format;
  ExprPtr zone;
};

// An ARRAY of these elements, or a STRUCT of these fields, as the expression's type says.
struct MakeNested {
  std::vector<ExprPtr> parts;
};

struct GetField {
  ExprPtr operand;
  size_t index;
};

// Evaluates each binding once, in order, and then `body`: WITH expressions, SQL function calls.
struct Let {
  std::vector<Computed> bindings;
  ExprPtr body;
};

// But for kExists, `query` has one column. With kIn it has the shape of `operand`.
struct Subquery {
  enum class Kind { kScalar, kArray, kExists, kIn } kind;
  RelationPtr query;
  ExprPtr operand;
};

struct Expr {
  Type type;
  std::variant<Literal, ColumnRef, Call, Cast, MakeNested, GetField, Let, Subquery> node;

  template <typename Node>
  const Node* As() const {
    return std::get_if<Node>(&node);
  }
};

// ---- Aggregate and window calls ----

enum class NullHandling { kDefault, kIgnore, kRespect };

struct AggregateCall {
  ColumnDef column;  // the result
  const Function* function = nullptr;
  std::vector<ExprPtr> arguments;
  bool safe = false;
  bool distinct = false;
  NullHandling nulls = NullHandling::kDefault;
  std::vector<SortKey> order;
  std::optional<int64_t> limit;
  ExprPtr filter;  // only rows where it is true count, as in PIVOT
  ExprPtr having;  // HAVING MAX or MIN
  bool having_max = false;
};

struct FrameBound {
  enum class Kind { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  Kind kind;
  Value offset;  // not NULL or negative: an INT64 for ROWS, of the order key's type for RANGE
};

struct Frame {
  bool rows;  // else RANGE
  FrameBound start;
  FrameBound end;
};

struct WindowCall {
  AggregateCall call;
  std::vector<ExprPtr> partition;
  std::vector<SortKey> order;
  std::optional<Frame> frame;  // absent: SQL's default
};

// ---- Relations ----

struct SingleRow {};

// Constant rows, column for column with `columns`.
struct Values {
  Batch rows;
};

// `columns[i]` is `table->schema[fields[i]]`.
struct TableScan {
  TablePtr table;
  std::vector<size_t> fields;
  // TABLESAMPLE SYSTEM: the share of the table's blocks to read.
  std::optional<double> sample_percent;
};

struct Project {
  RelationPtr input;
  std::vector<Computed> computed;  // over `input` only, not over each other
};

struct Filter {
  RelationPtr input;
  ExprPtr condition;
  // Nothing above may run on a row before this has passed it: row policies.
  bool barrier = false;
};

struct Join {
  enum class Kind { kInner, kLeft, kRight, kFull } kind;
  RelationPtr left;
  RelationPtr right;
  ExprPtr condition;     // nullptr in a cross join
  bool lateral = false;  // `right` refers to the columns of `left`
};

// Each row of `input` (SingleRow for a leading UNNEST) with each element of its `array`.
struct Unnest {
  RelationPtr input;
  ExprPtr array;
  ColumnDef element;
  std::optional<ColumnDef> offset;
  ExprPtr condition;   // ON, or nullptr
  bool outer = false;  // LEFT JOIN
};

// SELECT DISTINCT is one with keys alone.
struct Aggregate {
  RelationPtr input;
  std::vector<Computed> keys;
  std::vector<AggregateCall> calls;
  // Indices into `keys`, with ROLLUP and CUBE expanded. Empty for a plain GROUP BY.
  std::vector<std::vector<size_t>> grouping_sets;
  // GROUPING(key): the result, and the index into `keys`.
  std::vector<std::pair<ColumnDef, size_t>> groupings;
};

struct Window {
  RelationPtr input;
  std::vector<WindowCall> calls;
};

// The columns of each input line up with `columns`, in position and shape.
struct SetOperation {
  enum class Kind { kUnion, kIntersect, kExcept } kind;
  bool distinct;
  std::vector<RelationPtr> inputs;
};

struct Sort {
  RelationPtr input;
  std::vector<SortKey> keys;
};

struct Limit {
  RelationPtr input;
  std::optional<int64_t> count;
  int64_t offset = 0;
};

// `id` is unique in the statement, and `columns` line up with those of the Cte's query.
struct CteRef {
  int id;
};

struct Cte {
  int id;
  RelationPtr query;
  // In a recursive one, the term that refers to `id`; its rows are added (UNION ALL) to those of
  // `query`, for at most 500 rounds.
  RelationPtr step;
};

// Each Cte may refer to those before it.
struct With {
  std::vector<Cte> ctes;
  RelationPtr body;
};

struct Relation {
  std::vector<ColumnDef> columns;
  std::variant<SingleRow, Values, TableScan, Project, Filter, Join, Unnest, Aggregate, Window,
               SetOperation, Sort, Limit, CteRef, With>
      node;

  template <typename Node>
  const Node* As() const {
    return std::get_if<Node>(&node);
  }
};

}  // namespace tarn::sql
