// Arithmetic, rounding and signs for the four number types.
#include <cmath>
#include <limits>

#include "values/number/decimal.h"
#include "values/number/kernels.h"
#include "values/number/number_text.h"
#include "values/row_kernel.h"
#include "values/scanner.h"

namespace tarn::number_kernels {
namespace {

constexpr int64_t kSmallestInt64 = std::numeric_limits<int64_t>::min();

// `Operation` has a member template Of<T> for each type in `Types`. Runs the one for the type of
// the first argument.
template <typename Operation, typename T, typename... Types>
Result<Column> ByType(const KernelCall& call) {
  if constexpr (sizeof...(Types) > 0) {
    constexpr TypeKind kKind = std::is_same_v<T, int64_t>  ? TypeKind::kInt64
                               : std::is_same_v<T, double> ? TypeKind::kFloat64
                                                           : TypeKind::kNumeric;
    if (!call.arguments[0].column->type.Is(kKind)) return ByType<Operation, Types...>(call);
  }
  return RowKernel<Operation::template Of<T>>(call);
}

template <typename Operation>
constexpr Kernel kOnNumbers = ByType<Operation, int64_t, double, Numeric, BigNumeric>;
template <typename Operation>
constexpr Kernel kOnExact = ByType<Operation, int64_t, Numeric, BigNumeric>;
template <typename Operation>
constexpr Kernel kOnFractional = ByType<Operation, double, Numeric, BigNumeric>;

Result<Column> Safely(Kernel kernel, KernelCall call) {
  call.safe = true;
  return kernel(call);
}

[[gnu::cold]] Error Overflow(int64_t a, char operation, int64_t b) {
  return QueryError("int64 overflow: {} {} {}", a, operation, b);
}

// An infinity may pass through an operation, but not come out of finite numbers.
[[gnu::cold]] Status CheckNonFinite(double a, char operation, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return Ok();
  return QueryError("double overflow: {} {} {}", ToString(a), operation, ToString(b));
}

[[gnu::always_inline]] inline Result<double> Checked(double result, double a, char operation,
                                                     double b) {
  if (!std::isfinite(result)) [[unlikely]]
    TARN_CHECK(CheckNonFinite(a, operation, b));
  return result;
}

template <typename T>
[[gnu::cold]] Error DivisionByZero(T dividend) {
  return QueryError("division by zero: {} / 0", dividend);
}

struct Sum {
  template <typename T>
  static Result<T> Of(T a, T b) {
    if constexpr (std::is_same_v<T, int64_t>) {
      int64_t sum = 0;
      if (__builtin_add_overflow(a, b, &sum)) return Overflow(a, '+', b);
      return sum;
    } else if constexpr (std::is_same_v<T, double>) {
      return Checked(a + b, a, '+', b);
    } else {
      return tarn::Add(a, b);
    }
  }
};

struct Difference {
  template <typename T>
  static Result<T> Of(T a, T b) {
    if constexpr (std::is_same_v<T, int64_t>) {
      int64_t difference = 0;
      if (__builtin_sub_overflow(a, b, &difference)) return Overflow(a, '-', b);
      return difference;
    } else if constexpr (std::is_same_v<T, double>) {
      return Checked(a - b, a, '-', b);
    } else {
      return tarn::Subtract(a, b);
    }
  }
};

// NUMERIC results are checked all together, and one by one only if some are near the limits.
template <typename Operation>
Result<Column> AddOrSubtract(const KernelCall& call) {
  constexpr int kSafeHighBits = 60;
  const auto is_regular = [](const KernelArgument& argument) {
    return argument.column->type.Is(TypeKind::kNumeric) && argument.column->validity == nullptr;
  };
  if (!is_regular(call.arguments[0]) || !is_regular(call.arguments[1]))
    return kOnNumbers<Operation>(call);
  row_kernel::FixedBuilder<Numeric> out(call.result_type, call.rows);
  const Numeric* a = call.arguments[0].column->As<Numeric>();
  const Numeric* b = call.arguments[1].column->As<Numeric>();
  const size_t a_step = call.arguments[0].row_mask & 1;
  const size_t b_step = call.arguments[1].row_mask & 1;
  uint64_t spread = 0;
  for (size_t left = call.rows; left > 0; --left, a += a_step, b += b_step) {
    const auto x = static_cast<Uint128>(a->scaled);
    const auto y = static_cast<Uint128>(b->scaled);
    const Uint128 result = std::is_same_v<Operation, Sum> ? x + y : x - y;
    // A result that has wrapped round is far from zero too.
    spread |= static_cast<uint64_t>(result >> 64) + (uint64_t{1} << kSafeHighBits);
    std::ignore = row_kernel::Write(out, Numeric{static_cast<Int128>(result)});
  }
  return spread >> (kSafeHighBits + 1) == 0 ? out.Finish() : kOnNumbers<Operation>(call);
}

struct Product {
  template <typename T>
  static Result<T> Of(T a, T b) {
    if constexpr (std::is_same_v<T, int64_t>) {
      int64_t product = 0;
      if (__builtin_mul_overflow(a, b, &product)) return Overflow(a, '*', b);
      return product;
    } else if constexpr (std::is_same_v<T, double>) {
      return Checked(a * b, a, '*', b);
    } else {
      return tarn::Multiply(a, b);
    }
  }
};

template <typename T>
using RatioType = std::conditional_t<std::is_arithmetic_v<T>, double, T>;

struct Ratio {
  template <typename T>
  static Result<RatioType<T>> Of(T a, T b) {
    if constexpr (std::is_arithmetic_v<T>) {
      const auto x = static_cast<double>(a);
      const auto y = static_cast<double>(b);
      if (y == 0) return DivisionByZero(a);
      return Checked(x / y, x, '/', y);
    } else {
      return tarn::Divide(a, b);
    }
  }
};

// A zero divisor is the usual reason to call SAFE_DIVIDE, so it costs no error.
struct RatioOrNull {
  template <typename T>
  static std::optional<RatioType<T>> Of(T a, T b) {
    if (b == T{}) return std::nullopt;
    const auto ratio = Ratio::Of(a, b);
    return ratio.ok() ? std::optional(*ratio) : std::nullopt;
  }
};

struct WholeRatio {
  template <typename T>
  static Result<T> Of(T a, T b) {
    if constexpr (std::is_same_v<T, int64_t>) {
      if (b == 0) return DivisionByZero(a);
      if (b == -1 && a == kSmallestInt64) return Overflow(a, '/', b);
      return a / b;
    } else {
      return Quotient(a, b);
    }
  }
};

struct Modulo {
  template <typename T>
  static Result<T> Of(T a, T b) {
    if constexpr (std::is_same_v<T, int64_t>) {
      if (b == 0) return QueryError("division by zero: MOD({}, 0)", a);
      return b == -1 ? 0 : a % b;
    } else {
      return Remainder(a, b);
    }
  }
};

struct Negation {
  template <typename T>
  static Result<T> Of(T value) {
    if constexpr (std::is_same_v<T, int64_t>) {
      if (value == kSmallestInt64) return QueryError("int64 overflow: -({})", value);
    }
    if constexpr (std::is_arithmetic_v<T>) {
      return -value;
    } else {
      return tarn::Subtract(T{}, value);
    }
  }
};

struct Absolute {
  template <typename T>
  static Result<T> Of(T value) {
    if constexpr (std::is_same_v<T, double>) return std::abs(value);
    return value < T{} ? Negation::Of(value) : Result<T>(value);
  }
};

struct Signum {
  template <typename T>
  static T Of(T value) {
    const int64_t sign = value < T{} ? -1 : (value > T{} ? 1 : 0);
    if constexpr (std::is_same_v<T, Numeric>) {
      return ToNumeric(sign);
    } else if constexpr (std::is_same_v<T, BigNumeric>) {
      return ToBigNumeric(sign);
    } else {
      return std::isnan(value) ? value : static_cast<T>(sign);
    }
  }
};

template <Rounding kMode, typename Float>
Float ToWhole(Float value) {
  if constexpr (kMode == Rounding::kFloor) return std::floor(value);
  if constexpr (kMode == Rounding::kCeiling) return std::ceil(value);
  if constexpr (kMode == Rounding::kTowardZero) return std::trunc(value);
  return std::round(value);
}

// In extended precision, so that scaling does not itself round the value across a boundary.
template <Rounding kMode>
[[gnu::noinline]] Result<double> RoundExtended(double value, int64_t digits) {
  constexpr int64_t kBeyondDouble = 400;
  if (!std::isfinite(value) || digits > kBeyondDouble) return value;
  const long double scale = std::pow(10.0L, std::abs(std::max(digits, -kBeyondDouble)));
  const auto result = static_cast<double>(digits >= 0 ? ToWhole<kMode>(value * scale) / scale
                                                      : ToWhole<kMode>(value / scale) * scale);
  if (std::isfinite(result)) return result;
  return QueryError("Floating point overflow in function: ROUND({}, {})", ToString(value), digits);
}

template <Rounding kMode>
Result<double> RoundDouble(double value, int64_t digits) {
  if (digits == 0) return ToWhole<kMode>(value);
  if (digits > 0 && digits <= 15) {
    const auto scale = static_cast<double>(static_cast<int64_t>(kPowersOfTen[digits]));
    const double scaled = std::abs(value * scale);
    // Below 2^52 each boundary is a double, so a product that is not one is on its true side.
    const double shifted = kMode == Rounding::kTowardZero ? scaled : scaled + 0.5;
    const double whole = std::floor(shifted);
    if (scaled < 0x1p51 && whole != shifted) return std::copysign(whole / scale, value);
  }
  return RoundExtended<kMode>(value, digits);
}

template <Rounding kMode>
struct ToPlaces {
  template <typename T>
  static Result<T> Of(T value, int64_t digits) {
    if constexpr (std::is_same_v<T, double>) {
      return RoundDouble<kMode>(value, digits);
    } else {
      return tarn::Round(value, digits, kMode);
    }
  }
};

template <Rounding kMode>
struct ToInteger {
  template <typename T>
  static Result<T> Of(T value) {
    if constexpr (std::is_same_v<T, double>) {
      return ToWhole<kMode>(value);
    } else {
      return tarn::Round(value, 0, kMode);
    }
  }
};

struct RoundingMode {
  static Result<RoundingMode> Prepare(std::string_view name) {
    if (const std::optional<Rounding> mode = RoundingFromName(name)) return RoundingMode{*mode};
    return QueryError("Invalid rounding mode: {}", name);
  }
  Rounding mode;
};

struct ToPlacesByMode {
  template <typename T>
  static Result<T> Of(T value, int64_t digits, const RoundingMode& rounding) {
    return tarn::Round(value, digits, rounding.mode);
  }
};

double UncheckedRatio(double a, double b) { return a / b; }
bool Infinite(double value) { return std::isinf(value); }
bool NotANumber(double value) { return std::isnan(value); }

// PARSE_NUMERIC also takes commas in the whole part, and a sign apart from the digits on either
// side. Gives the number as CAST would have it.
std::optional<std::string> Tidied(std::string_view text) {
  const auto is_sign = [](char c) { return c == '+' || c == '-'; };
  std::string plain = "+";
  text = TrimSpace(text);
  if (!text.empty() && is_sign(text.front())) {
    plain = text.front();
    text.remove_prefix(1);
  } else if (!text.empty() && is_sign(text.back())) {
    plain = text.back();
    text.remove_suffix(1);
  }
  Scanner in(TrimSpace(text));
  const std::string_view whole = in.TakeWhile([](char c) { return IsAsciiDigit(c) || c == ','; });
  plain += whole;
  std::erase(plain, ',');
  if (!whole.empty() && plain.size() == 1) return std::nullopt;
  return plain.append(in.rest());
}

template <typename T, Result<T> (*kParse)(std::string_view, Rounding)>
Result<T> ParseLeniently(std::string_view text) {
  if (const std::optional<std::string> plain = Tidied(text)) {
    if (Result<T> value = kParse(*plain, Rounding::kHalfAwayFromZero); value.ok()) return value;
  }
  return QueryError("Invalid input to PARSE_{}NUMERIC: \"{}\"",
                    std::is_same_v<T, Numeric> ? "" : "BIG", text);
}

}  // namespace

Result<Column> Add(const KernelCall& call) { return AddOrSubtract<Sum>(call); }
Result<Column> Subtract(const KernelCall& call) { return AddOrSubtract<Difference>(call); }
Result<Column> Multiply(const KernelCall& call) { return kOnNumbers<Product>(call); }
Result<Column> Divide(const KernelCall& call) { return kOnNumbers<Ratio>(call); }
Result<Column> Negate(const KernelCall& call) { return kOnNumbers<Negation>(call); }
Result<Column> Div(const KernelCall& call) { return kOnExact<WholeRatio>(call); }
Result<Column> Mod(const KernelCall& call) { return kOnExact<Modulo>(call); }
Result<Column> Abs(const KernelCall& call) { return kOnNumbers<Absolute>(call); }
Result<Column> Sign(const KernelCall& call) { return kOnNumbers<Signum>(call); }

Result<Column> SafeAdd(const KernelCall& call) { return Safely(Add, call); }
Result<Column> SafeSubtract(const KernelCall& call) { return Safely(Subtract, call); }
Result<Column> SafeMultiply(const KernelCall& call) { return Safely(Multiply, call); }
Result<Column> SafeNegate(const KernelCall& call) { return Safely(Negate, call); }
Result<Column> SafeDivide(const KernelCall& call) { return kOnNumbers<RatioOrNull>(call); }
Result<Column> IeeeDivide(const KernelCall& call) { return RowKernel<UncheckedRatio>(call); }

Result<Column> Round(const KernelCall& call) {
  if (call.arguments.size() == 3) return ByType<ToPlacesByMode, Numeric, BigNumeric>(call);
  return kOnFractional<ToPlaces<Rounding::kHalfAwayFromZero>>(call);
}
Result<Column> Trunc(const KernelCall& call) {
  return kOnFractional<ToPlaces<Rounding::kTowardZero>>(call);
}
Result<Column> Ceil(const KernelCall& call) {
  return kOnFractional<ToInteger<Rounding::kCeiling>>(call);
}
Result<Column> Floor(const KernelCall& call) {
  return kOnFractional<ToInteger<Rounding::kFloor>>(call);
}
Result<Column> IsInf(const KernelCall& call) { return RowKernel<Infinite>(call); }
Result<Column> IsNan(const KernelCall& call) { return RowKernel<NotANumber>(call); }

Result<Column> ParseNumeric(const KernelCall& call) {
  return RowKernel<ParseLeniently<Numeric, tarn::ParseNumeric>>(call);
}
Result<Column> ParseBigNumeric(const KernelCall& call) {
  return RowKernel<ParseLeniently<BigNumeric, tarn::ParseBigNumeric>>(call);
}

}  // namespace tarn::number_kernels
