// Lowered expressions, and the slots that their text refers to.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/lowering/lower.h"

namespace tarn::engine {

// A column in the lowered SQL, unique in its statement.
struct Name {
  int number;

  std::string sql() const { return "v" + std::to_string(number); }
  bool operator==(const Name&) const = default;
};

// Each mention of a column in lowered text.
std::vector<Name> NamesIn(std::string_view sql);

// An expression in DuckDB's SQL, and what is known of its value.
struct Term {
  Term() = default;
  Term(std::string sql, Type type);
  static Term Of(Name column, Type type);
  static Term Of(const Value& constant, std::string sql);

  // Repeating its text costs nothing and changes nothing.
  bool cheap() const { return column || constant || in_lambda; }
  bool IsTrue() const { return constant && !constant->is_null() && constant->boolean(); }
  bool MayBeNan() const;
  bool CallsKernel() const { return sql.find("tarn_call(") != std::string::npos; }
  // The same value under a type of the same shape.
  Term As(const Type& same_shape) const;
  Term Bounded(double magnitude) &&;

  std::string sql;  // needs no further parentheses as an operand
  Type type;
  // No value of a number is further from zero. Infinite if it may be an infinity or NaN.
  double bound = 0;
  std::optional<Name> column;
  std::optional<Value> constant;
  bool in_lambda = false;  // a lambda's parameter, or a field of one
};

// The `bound` of the values that `statistics` describes.
double BoundOf(const ColumnStatistics& statistics);

bool AllConstant(std::span<const Term> terms);

std::string TypeSql(const Type& type);
// "a, b, c"
std::string ListSql(std::span<const Term> terms);
// `parts` joined by an associative `op`, nested no deeper than the logarithm of their number.
std::string BalancedSql(std::span<const std::string> parts, std::string_view op);
Term StructOf(std::span<const Term> fields);
Term ListOfOne(const Term& element);
Term FieldOf(const Term& whole, size_t index);

struct CallOptions {
  bool safe = false;
  bool is_volatile = false;
  std::shared_ptr<const void> bound;
};

// Hands out names and slots.
class Slots {
 public:
  Name NewName() { return {names_++}; }

  Term Constant(const Value& value);
  // Runs the kernel now if all arguments are constant; should that fail, the query fails only if
  // it comes to evaluate the call. Constant arguments never pass through the engine.
  Term Call(Kernel kernel, std::span<const Term> arguments, const Type& result,
            const CallOptions& options = {});
  Term Call(Kernel kernel, const Term& argument, const Type& result,
            const CallOptions& options = {}) {
    return Call(kernel, {&argument, 1}, result, options);
  }
  size_t AddAggregate(const AggregateKernel& kernel, std::span<const Term> arguments,
                      const Type& result, bool safe);
  size_t AddScan(ScanSlot scan);

  Lowered Finish(std::string sql) &&;

 private:
  std::string ConstantSql(const Value& value);
  Term DeferredCall(Kernel kernel, std::span<const Term> arguments, const Type& result,
                    const CallOptions& options);

  Lowered lowered_;
  int names_ = 0;
};

}  // namespace tarn::engine
