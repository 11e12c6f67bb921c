// NUMERIC and BIGNUMERIC: exact arithmetic, rounding, text and conversions. A result with too many
// fractional digits rounds half away from zero; one out of range is an `invalidQuery` error.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "values/column_builder.h"

namespace tarn {

using Uint128 = unsigned __int128;

inline constexpr int kNumericScale = 9;
inline constexpr int kBigNumericScale = 38;
inline constexpr int64_t kNumericOne = 1'000'000'000;

// 10^0 to 10^38.
inline constexpr std::array<Int128, 39> kPowersOfTen = [] {
  std::array<Int128, 39> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The value times 10^38 in two's complement. Every bit pattern is a value, and the memory layout
// is that of Arrow's Decimal256.
struct BigNumeric {
  std::array<uint64_t, 4> words = {};  // least significant first

  // From and to the Text that a column holds.
  static BigNumeric FromStored(std::string_view bytes);
  static BigNumeric FromCell(Cell cell) { return FromStored(cell.text()); }
  std::array<char, 32> Stored() const;
  void AppendTo(ColumnBuilder& out) const;

  bool negative() const { return (words[3] >> 63) != 0; }
  bool operator==(const BigNumeric&) const = default;
  std::strong_ordering operator<=>(const BigNumeric& other) const;
};

enum class Rounding : uint8_t { kHalfAwayFromZero, kHalfEven, kTowardZero, kFloor, kCeiling };

// From ROUND_HALF_AWAY_FROM_ZERO or ROUND_HALF_EVEN, in any letter case.
std::optional<Rounding> RoundingFromName(std::string_view name);

constexpr bool InNumericRange(Int128 scaled) {
  return scaled > -kPowersOfTen[38] && scaled < kPowersOfTen[38];
}

constexpr Uint128 Magnitude(Int128 value) {
  return value < 0 ? -static_cast<Uint128>(value) : static_cast<Uint128>(value);
}

// `operation` is "+", "-", "*" or "/".
[[gnu::cold]] Error NumericOverflow(Numeric a, std::string_view operation, Numeric b);

inline Result<Numeric> Add(Numeric a, Numeric b) {
  Int128 sum = 0;
  if (__builtin_add_overflow(a.scaled, b.scaled, &sum) || !InNumericRange(sum)) {
    return NumericOverflow(a, "+", b);
  }
  return Numeric{sum};
}
inline Result<Numeric> Subtract(Numeric a, Numeric b) {
  Int128 difference = 0;
  if (__builtin_sub_overflow(a.scaled, b.scaled, &difference) || !InNumericRange(difference)) {
    return NumericOverflow(a, "-", b);
  }
  return Numeric{difference};
}
Result<Numeric> Multiply(Numeric a, Numeric b);
Result<Numeric> Divide(Numeric a, Numeric b);
Result<BigNumeric> Add(BigNumeric a, BigNumeric b);
Result<BigNumeric> Subtract(BigNumeric a, BigNumeric b);
Result<BigNumeric> Multiply(BigNumeric a, BigNumeric b);
Result<BigNumeric> Divide(BigNumeric a, BigNumeric b);

// DIV and MOD: the quotient cut to an integer, and what that leaves, with the sign of `a`.
Result<Numeric> Quotient(Numeric a, Numeric b);
Result<Numeric> Remainder(Numeric a, Numeric b);
Result<BigNumeric> Quotient(BigNumeric a, BigNumeric b);
Result<BigNumeric> Remainder(BigNumeric a, BigNumeric b);

// Keeps `digits` places after the point, or clears that many before it if negative.
Result<Numeric> Round(Numeric value, int64_t digits, Rounding mode);
Result<BigNumeric> Round(BigNumeric value, int64_t digits, Rounding mode);

// As CAST reads them: spaces around, a sign, digits with an optional point, an optional exponent.
Result<Numeric> ParseNumeric(std::string_view text, Rounding mode = Rounding::kHalfAwayFromZero);
Result<BigNumeric> ParseBigNumeric(std::string_view text,
                                   Rounding mode = Rounding::kHalfAwayFromZero);

// Plain digits with no exponent and no trailing zeros after the point.
void AppendDecimal(std::string& out, Numeric value);
void AppendDecimal(std::string& out, BigNumeric value);
std::string ToString(Numeric value);
std::string ToString(BigNumeric value);

inline Numeric ToNumeric(int64_t value) { return {Int128{value} * kNumericOne}; }
Result<Numeric> ToNumeric(double value);
Result<Numeric> ToNumeric(BigNumeric value);
BigNumeric ToBigNumeric(int64_t value);
BigNumeric ToBigNumeric(Numeric value);
Result<BigNumeric> ToBigNumeric(double value);
Result<int64_t> ToInt64(Numeric value);
Result<int64_t> ToInt64(BigNumeric value);
// The nearest double.
double ToDouble(Numeric value);
double ToDouble(BigNumeric value);

// From a file format's decimal: `unscaled` times 10^-scale, where `unscaled` is a little-endian
// two's complement integer of at most 32 bytes. The other way needs no call: Numeric is Arrow's
// Decimal128(38, 9) and BigNumeric its Decimal256(76, 38).
Result<Numeric> NumericFromScaled(std::string_view unscaled, int scale);
Result<BigNumeric> BigNumericFromScaled(std::string_view unscaled, int scale);
// The same number in plain digits, exactly.
std::string ScaledToString(std::string_view unscaled, int scale);

// Running sums that cannot overflow before they are read. Trivially copyable; all zeros is empty.
class NumericSum {
 public:
  void Add(Numeric value) {
    const auto bits = static_cast<Uint128>(value.scaled);
    low_ += static_cast<uint64_t>(bits);
    high_ += value.scaled >> 64;
  }
  void Merge(const NumericSum& other) {
    low_ += other.low_;
    high_ += other.high_;
  }
  Result<Numeric> Total() const;
  // Requires count > 0.
  Result<Numeric> Average(int64_t count) const;

 private:
  [[gnu::packed, gnu::aligned(8)]] Uint128 low_ = 0;  // of the values' low 64 bits
  [[gnu::packed, gnu::aligned(8)]] Int128 high_ = 0;  // of the rest
};

class BigNumericSum {
 public:
  void Add(BigNumeric value);
  void Merge(const BigNumericSum& other);
  Result<BigNumeric> Total() const;
  // Requires count > 0.
  Result<BigNumeric> Average(int64_t count) const;

 private:
  std::array<uint64_t, 5> words_ = {};
};

}  // namespace tarn
