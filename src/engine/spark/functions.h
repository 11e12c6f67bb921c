// The allow-list of scalar functions and casts, as Spark SQL.
//
// Each entry gives exactly GoogleSQL's value or raises an error. It may raise one where GoogleSQL
// does not, for a rare value that Spark treats otherwise, since the query then runs locally.
#pragma once

#include <optional>
#include <span>

#include "engine/lowering/term.h"
#include "sql/functions/function.h"

namespace tarn::engine::spark {

using Terms = std::span<const Term>;

// `text` with the arguments in place of $0 to $9. It may repeat them: long ones are written once.
Term Apply(std::string_view text, Terms arguments, const Type& result);
inline Term Apply(std::string_view text, const Term& argument, const Type& result) {
  return Apply(text, {&argument, 1}, result);
}

// These give nothing for what is not on the list.
std::optional<Term> LowerFunction(const sql::Function& function, Terms arguments,
                                  const Type& result);
std::optional<Term> LowerCast(const Term& value, const Type& to, bool safe);

// The families that LowerFunction tries.
std::optional<Term> LowerOperator(std::string_view name, Terms arguments, const Type& result);
std::optional<Term> LowerTimeFunction(std::string_view name, Terms arguments, const Type& result);
std::optional<Term> LowerJsonValue(Terms arguments);
std::optional<Term> LowerRegexp(const sql::Function& function, Terms arguments, const Type& result);

// Among DATE, DATETIME and TIMESTAMP, and from those to TIME, in UTC.
Term ConvertTime(const Term& value, TypeKind to);
// The DATETIME of a TIMESTAMP in a constant zone.
std::optional<Term> InZone(const Term& timestamp, const Term& zone);
// A DATE, DATETIME or TIMESTAMP as a constant `format` spells it.
std::optional<Term> FormatTime(const Term& format, const Term& time);
// True if Spark's `=` on the two means what GoogleSQL's does.
bool ComparesPlainly(const Term& a, const Term& b);
// The quotient of two NUMERICs, rounded once.
Term DivideNumerics(const Term& dividend, const Term& divisor);

}  // namespace tarn::engine::spark
