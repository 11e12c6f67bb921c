// The function catalogue. A function is rows of a table: the analyzer reads their signatures, and
// lowering and constant folding read the implementation beside each.
//
// A signature is written "(STRING, INT64, INT64 = 1) -> STRING". A parameter is
//   - a type: INT64, ARRAY<STRING>, RANGE<DATE>, STRUCT<value STRING, count INT64>;
//   - T or U, also inside ARRAY<>, RANGE<> or STRUCT<>: the common supertype of all that it binds;
//     ANY: any type, unrelated to the others;
//   - PART: a bare date part, passed as the INT64 constant of its DatePart;
//   - WORD: any other bare word (NFKC), passed as an upper-case STRING constant.
// Before it may stand `name:` (given by position or as `name =>`) or `name =>` (by name only), then
// `const` (a literal or parameter). After it may stand `= DEFAULT` (a number, a 'string', TRUE,
// FALSE, NULL or a bare word) or `...` (the last parameter, zero or more times). The analyzer
// coerces the arguments and fills in defaults, so an implementation always sees every parameter.
// The cheapest overload wins, and the earlier row on a tie.
//
// Syntax resolves to functions with these names, as shown with their arguments:
//   $add $subtract $multiply $divide $negate $bitwise_and $bitwise_or $bitwise_xor $bitwise_not
//   $shift_left $shift_right; `||` is CONCAT or ARRAY_CONCAT
//   $equal $not_equal $less $less_or_equal $greater $greater_or_equal $between(x, low, high)
//   $in(x, items...) $in_array(x, array) $is_null $is_true $is_false $is_distinct_from
//   $like(x, pattern) $like_any(x, patterns array) $like_all $not_like_any $not_like_all
//   $and(...) $or(...) $not; the negated forms of the others are $not around them
//   $case(when, then, ..., else), for both forms of CASE; IF, IFNULL, NULLIF, COALESCE
//   $offset(array, i) $ordinal $safe_offset $safe_ordinal
//   $json_member(json, name) $json_element(json, i), for `j.name`, `j['name']` and `j[i]`
//   $interval(n, PART) $interval_text(text, PART, PART), for `INTERVAL n DAY` and `... DAY TO HOUR`
//   $extract(value, PART [, zone]) $extract_date $extract_time $extract_datetime (value [, zone])
//   $count_star
// In DATE_ADD and its kin, a parameter pair (INT64, PART) takes one `INTERVAL n PART` argument.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "values/kernel.h"

namespace tarn {
struct AggregateKernel;
}

namespace tarn::sql {

enum class FunctionKind : uint8_t { kScalar, kAggregate, kWindow };

// Bits of Function::traits.
enum Trait : uint32_t {
  // Differs from call to call (RAND), so it is never folded, shared or cached.
  kVolatile = 1 << 0,
  // The analyzer passes the statement's start time as a first TIMESTAMP argument that the
  // signature does not list (CURRENT_DATE). Results are not cached.
  kReadsClock = 1 << 1,
  // Never decreases as its first argument grows, the others held constant, and BigQuery prunes
  // partitions through it (DATE, TIMESTAMP_TRUNC).
  kPrunable = 1 << 2,
  // Compares its STRING arguments, so it honours their collation. The analyzer gives them all the
  // collated type if one has it, and a kernel reads that from its arguments' types.
  kUsesCollation = 1 << 3,
  // A STRING result is collated if an argument is.
  kKeepsCollation = 1 << 4,
  // T must support =, or ordering, or grouping.
  kNeedsEquality = 1 << 5,
  kNeedsOrder = 1 << 6,
  kNeedsGrouping = 1 << 7,
  // Does not evaluate every argument (IF, COALESCE), and takes no SAFE. prefix.
  kConditional = 1 << 8,
  // Modifiers that an aggregate or window function takes.
  kTakesDistinct = 1 << 9,
  kTakesOrderAndLimit = 1 << 10,
  kTakesNullHandling = 1 << 11,
  // The OVER clause: refused; must have ORDER BY; may not have ORDER BY; may not have a frame.
  kNoOver = 1 << 12,
  kOverNeedsOrder = 1 << 13,
  kOverWithoutOrder = 1 << 14,
  kOverWithoutFrame = 1 << 15,
  // A date or time parameter's last default, a zone, follows `@@time_zone` rather than 'UTC'.
  kDefaultZone = 1 << 16,
};

// What a resolved call gives its Check.
struct CheckedArgument {
  const Type& type;
  const Value* constant;  // nullptr unless a literal or a parameter
};

// One overload. The rows of a function stand together and agree in kind.
struct Function {
  // Upper case, with any aliases after spaces: "CHAR_LENGTH CHARACTER_LENGTH", "NET.HOST".
  std::string_view names;
  std::string_view signature;
  // Defines a scalar function. It may be absent only where lowering builds the call itself: the
  // logical, comparison and conditional operators. That of a window function takes an ARRAY of a
  // partition's first arguments, in order, and gives an ARRAY of their results.
  Kernel kernel = nullptr;
  uint32_t traits = 0;
  // A DuckDB expression that lowering prefers, only where it is exactly GoogleSQL's meaning for
  // uncollated arguments and cannot fail. It holds $0, $1... each at most once.
  std::string_view native;
  // Refuses, when the query is analyzed, what the signature cannot: a date part that the function
  // does not take, a bad constant pattern. It may also narrow `result`.
  Status (*check)(std::span<const CheckedArgument> arguments, Type& result) = nullptr;
  FunctionKind kind = FunctionKind::kScalar;
  // Defines an aggregate that the engine has no exact equivalent of.
  const AggregateKernel* aggregate = nullptr;

  // The first of `names`.
  std::string_view name() const { return names.substr(0, names.find(' ')); }
};

// The overloads of `name`, in any letter case, from all families; empty if there is none.
std::span<const Function* const> FindFunction(std::string_view name);

struct FunctionFamily {
  std::string_view title;
  std::span<const Function> functions;
};

// Every family, for the manual's table and for tests.
std::span<const FunctionFamily> FunctionFamilies();

}  // namespace tarn::sql
