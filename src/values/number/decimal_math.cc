#include "values/number/decimal_math.h"

#include <boost/multiprecision/cpp_dec_float.hpp>
#include <cmath>

namespace tarn {
namespace {

namespace mp = boost::multiprecision;

// A result is rounded to these places first, which makes an exact half exact again.
constexpr int kGuardedPlaces = 58;
using Real = mp::number<mp::cpp_dec_float<110>, mp::et_off>;

template <typename Decimal>
Real ToReal(Decimal value) {
  return Real(ToString(value));
}

template <typename Decimal>
Result<Decimal> FromReal(const Real& value, std::string_view function) {
  if (mp::abs(value) < 1e-40) return Decimal{};
  if (mp::abs(value) < 1e40) {
    const std::string text = value.str(kGuardedPlaces, std::ios_base::fixed);
    if constexpr (std::is_same_v<Decimal, Numeric>) {
      if (Result<Numeric> result = ParseNumeric(text); result.ok()) return result;
    } else {
      if (Result<BigNumeric> result = ParseBigNumeric(text); result.ok()) return result;
    }
  }
  return QueryError("{} overflow in function {}",
                    std::is_same_v<Decimal, Numeric> ? "numeric" : "BIGNUMERIC", function);
}

// Saturates where no decimal could tell the difference.
Real BoundedExp(const Real& power) { return mp::exp(std::clamp(power, Real(-100), Real(100))); }

// A NUMERIC result from hardware arithmetic, where that is enough to be sure of every digit.
// `function` takes long doubles, and `condition` bounds how much it magnifies their rounding.
template <typename Function, typename... Decimals>
std::optional<Numeric> Estimate(Function function, long double condition, Decimals... arguments) {
  const long double scaled =
      function(static_cast<long double>(arguments.scaled) / kNumericOne...) * kNumericOne;
  const long double error = (std::abs(scaled) + kNumericOne) * (condition + 8) * 0x1p-62L;
  const long double nearest = std::round(scaled);
  if (!(std::abs(scaled - nearest) + error < 0.5L)) return std::nullopt;
  return Numeric{static_cast<int64_t>(nearest)};
}

template <typename Decimal>
constexpr bool kEstimable = std::is_same_v<Decimal, Numeric>;

template <typename Decimal>
Status CheckPositive(Decimal value, std::string_view function) {
  if (value > Decimal{}) return Ok();
  return QueryError("{0} is undefined for zero or negative value: {0}({1})", function,
                    ToString(value));
}

}  // namespace

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Sqrt(Decimal value) {
  if (value < Decimal{}) {
    return QueryError("SQRT is undefined for negative value: SQRT({})", ToString(value));
  }
  if constexpr (kEstimable<Decimal>) {
    if (const auto quick = Estimate(sqrtl, 1, value)) return *quick;
  }
  return FromReal<Decimal>(mp::sqrt(ToReal(value)), "SQRT");
}

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Pow(Decimal base, Decimal exponent) {
  if constexpr (kEstimable<Decimal>) {
    // The logarithm of a result that can be estimated is below 32.
    const long double condition = std::abs(ToDouble(exponent)) + 32;
    if (base > Decimal{}) {
      if (const auto quick = Estimate(powl, condition, base, exponent)) return *quick;
    }
  }
  const Real x = ToReal(base);
  const Real y = ToReal(exponent);
  const bool whole = mp::trunc(y) == y;
  if (x == 0 && y < 0) return QueryError("division by zero: POW(0, {})", ToString(exponent));
  if (x < 0 && !whole) {
    return QueryError("Negative value cannot be raised to a fractional power: POW({}, {})",
                      ToString(base), ToString(exponent));
  }
  if (x == 0 || y == 0) return FromReal<Decimal>(y == 0 ? 1 : 0, "POW");
  if (whole && mp::abs(y) < 10'000)
    return FromReal<Decimal>(mp::pow(x, y.convert_to<int>()), "POW");
  const Real size = BoundedExp(y * mp::log(mp::abs(x)));
  return FromReal<Decimal>(x < 0 && mp::trunc(y * 0.5) * 2 != y ? -size : size, "POW");
}

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Exp(Decimal value) {
  if constexpr (kEstimable<Decimal>) {
    if (const auto quick = Estimate(expl, 32, value)) return *quick;
  }
  return FromReal<Decimal>(BoundedExp(ToReal(value)), "EXP");
}

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Ln(Decimal value) {
  TARN_CHECK(CheckPositive(value, "LN"));
  if constexpr (kEstimable<Decimal>) {
    if (const auto quick = Estimate(logl, 1, value)) return *quick;
  }
  return FromReal<Decimal>(mp::log(ToReal(value)), "LN");
}

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Log(Decimal value, Decimal base) {
  TARN_CHECK(CheckPositive(value, "LOG"));
  TARN_CHECK(CheckPositive(base, "LOG"));
  if constexpr (kEstimable<Decimal>) {
    const auto log = [](long double x, long double y) { return std::log(x) / std::log(y); };
    const long double condition = 2 / std::abs(std::log(ToDouble(base)));
    if (const auto quick = Estimate(log, condition, value, base)) return *quick;
  }
  const Real real_base = ToReal(base);
  if (real_base == 1) return QueryError("LOG is undefined when the base is 1");
  return FromReal<Decimal>(mp::log(ToReal(value)) / mp::log(real_base), "LOG");
}

template <typename Decimal>
Result<Decimal> DecimalMath<Decimal>::Log10(Decimal value) {
  TARN_CHECK(CheckPositive(value, "LOG10"));
  if constexpr (std::is_same_v<Decimal, Numeric>) {
    return Log(value, ToNumeric(int64_t{10}));
  } else {
    return Log(value, ToBigNumeric(int64_t{10}));
  }
}

template struct DecimalMath<Numeric>;
template struct DecimalMath<BigNumeric>;

}  // namespace tarn
