// Powers, roots and logarithms of NUMERIC and BIGNUMERIC, correctly rounded.
#pragma once

#include "base/result.h"
#include "values/number/decimal.h"

namespace tarn {

// `Decimal` is Numeric or BigNumeric. Failures are `invalidQuery` errors.
template <typename Decimal>
struct DecimalMath {
  static Result<Decimal> Sqrt(Decimal value);
  static Result<Decimal> Pow(Decimal base, Decimal exponent);
  static Result<Decimal> Exp(Decimal value);
  static Result<Decimal> Ln(Decimal value);
  static Result<Decimal> Log(Decimal value, Decimal base);
  static Result<Decimal> Log10(Decimal value);
};

}  // namespace tarn
