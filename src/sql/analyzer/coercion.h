// GoogleSQL's conversion rules: coercion, supertypes, casts, and what each type can be used for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/analyzer/operand.h"

namespace tarn::sql {

// How far a call's arguments are from an overload's parameters. Less is closer.
struct CoercionCost {
  int values = 0;  // arguments that are not literals and change type
  int value_distance = 0;
  int literals = 0;
  int literal_distance = 0;

  auto operator<=>(const CoercionCost&) const = default;
};

// True if `operand` converts to `to` implicitly. What that costs is added to `cost`.
bool Coerces(const Operand& operand, const Type& to, CoercionCost& cost);
bool Coerces(const Operand& operand, const Type& to);

// The most specific type that all of `operands` coerce to, collated wherever one of them is.
std::optional<Type> Supertype(std::span<const Operand* const> operands);
std::optional<Type> Supertype(std::span<const Operand> operands);

// True for [] and [NULL], which say nothing of their elements' type.
bool HasUntypedElements(const Operand& array);

// True if CAST takes `operand` to `to`.
bool Casts(const Operand& operand, const Type& to);

// `operand` as exactly `to`, which it must coerce to. Constants are converted at once, and a
// literal that is no value of `to` is an error. Times without a zone are in `zone`.
Result<ExprPtr> Coerce(const Operand& operand, const Type& to, std::string_view zone);
Result<std::vector<ExprPtr>> CoerceAll(std::span<const Operand> operands, const Type& to,
                                       std::string_view zone);
// As Coerce, for an operand that Casts. A bad value fails only if the query evaluates it.
Result<ExprPtr> CastTo(const Operand& operand, const Type& to, bool safe, std::string_view zone);

// `type`, collated wherever `other` is too. Requires the same shape.
Type MergeCollation(const Type& type, const Type& other);

bool SupportsEquality(const Type& type);
// For GROUP BY and SELECT DISTINCT.
bool SupportsGrouping(const Type& type);
// For PARTITION BY and an aggregate's DISTINCT, which take no ARRAY or STRUCT.
bool SupportsScalarGrouping(const Type& type);
bool SupportsOrdering(const Type& type);

// The operands' types as an error lists them: "INT64, NULL, STRING".
std::string DescribeTypes(std::span<const Operand> operands);

}  // namespace tarn::sql
