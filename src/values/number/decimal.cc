#include "values/number/decimal.h"

#include <algorithm>
#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "values/number/number_text.h"
#include "values/scanner.h"

namespace tarn {
namespace {

namespace mp = boost::multiprecision;

// Holds the product of two BIGNUMERIC values, with room to spare.
using Wide = mp::number<mp::cpp_int_backend<576, 576, mp::signed_magnitude, mp::unchecked, void>,
                        mp::et_off>;

constexpr int kNumericDigits = 38;
constexpr int kBigNumericDigits = 77;
constexpr uint64_t kTopBit = uint64_t{1} << 63;

// Requires 0 <= exponent <= 160.
const Wide& WidePowerOfTen(int64_t exponent) {
  static const auto kPowers = [] {
    std::array<Wide, 161> powers = {Wide(1)};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers[exponent];
}

void NegateWords(std::span<uint64_t> words) {
  bool carry = true;
  for (uint64_t& word : words) {
    word = ~word + (carry ? 1 : 0);
    carry = carry && word == 0;
  }
}

// Two's complement addition, with `addend` extended by its sign.
void AddWords(std::span<uint64_t> sum, std::span<const uint64_t> addend) {
  const uint64_t extension = (addend.back() & kTopBit) != 0 ? ~uint64_t{0} : 0;
  Uint128 carry = 0;
  for (size_t i = 0; i < sum.size(); ++i) {
    carry += Uint128{sum[i]} + (i < addend.size() ? addend[i] : extension);
    sum[i] = static_cast<uint64_t>(carry);
    carry >>= 64;
  }
}

template <size_t kWords>
Wide Widen(std::array<uint64_t, kWords> words) {
  const bool negative = (words.back() & kTopBit) != 0;
  if (negative) NegateWords(words);
  Wide wide;
  wide.backend().resize(kWords, kWords);
  std::ranges::copy(words, wide.backend().limbs());
  wide.backend().normalize();
  wide.backend().sign(negative);
  return wide;
}
Wide Widen(BigNumeric value) { return Widen(value.words); }
Wide Widen(Numeric value) { return {Int128{value.scaled}}; }

Wide WidenBytes(std::string_view little_endian) {
  BigNumeric value;
  if (!little_endian.empty() && (little_endian.back() & 0x80) != 0) value.words.fill(~uint64_t{0});
  std::memcpy(value.words.data(), little_endian.data(),
              std::min(little_endian.size(), sizeof value.words));
  return Widen(value);
}

// What differs between the two decimal types.
template <typename T>
struct Traits;

template <>
struct Traits<Numeric> {
  using Integer = Int128;  // holds any value's digits
  static constexpr int kScale = kNumericScale;
  static constexpr int kDigits = kNumericDigits;
  static constexpr std::string_view kName = "NUMERIC";
  static constexpr std::string_view kNameInErrors = "numeric";

  static Int128 PowerOfTen(int64_t exponent) { return kPowersOfTen[exponent]; }
  static std::optional<Numeric> Narrow(Int128 scaled) {
    return InNumericRange(scaled) ? std::optional(Numeric{scaled}) : std::nullopt;
  }
  static std::optional<Numeric> Narrow(const Wide& scaled) {
    if (mp::abs(scaled) >= WidePowerOfTen(kDigits)) return std::nullopt;
    return Numeric{scaled.convert_to<Int128>()};
  }
};

template <>
struct Traits<BigNumeric> {
  using Integer = Wide;
  static constexpr int kScale = kBigNumericScale;
  static constexpr int kDigits = kBigNumericDigits;
  static constexpr std::string_view kName = "BIGNUMERIC";
  static constexpr std::string_view kNameInErrors = "BIGNUMERIC";

  static const Wide& PowerOfTen(int64_t exponent) { return WidePowerOfTen(exponent); }
  static std::optional<BigNumeric> Narrow(const Wide& scaled) {
    BigNumeric value;
    if (scaled.backend().size() > value.words.size()) return std::nullopt;
    std::copy_n(scaled.backend().limbs(), scaled.backend().size(), value.words.begin());
    if (scaled.sign() < 0) NegateWords(value.words);
    return value.negative() == (scaled.sign() < 0) ? std::optional(value) : std::nullopt;
  }
};

template <typename T>
[[gnu::cold]] Error Overflow(std::string_view expression) {
  return QueryError("{} overflow: {}", Traits<T>::kNameInErrors, expression);
}

template <typename T>
[[gnu::cold]] Error OutOfRange(std::string_view number) {
  return QueryError("{} out of range: {}", Traits<T>::kNameInErrors, number);
}

template <typename T>
[[gnu::cold]] Error DivisionByZero(T dividend) {
  return QueryError("division by zero: {} / 0", ToString(dividend));
}

// `scaled`, which is the result of `a operation b`.
template <typename T>
Result<T> Fit(const Wide& scaled, T a, std::string_view operation, T b) {
  if (const std::optional<T> value = Traits<T>::Narrow(scaled)) return *value;
  return Overflow<T>(Format("{} {} {}", ToString(a), operation, ToString(b)));
}

template <typename T>
Result<T> Fit(const Wide& scaled, std::string_view function) {
  if (const std::optional<T> value = Traits<T>::Narrow(scaled)) return *value;
  return Overflow<T>(function);
}

// Whether a number that lost digits moves away from zero. `against_half` orders what was lost
// against half a unit.
bool RoundsAway(Rounding mode, bool negative, bool odd, int against_half) {
  switch (mode) {
    case Rounding::kHalfAwayFromZero:
      return against_half >= 0;
    case Rounding::kHalfEven:
      return against_half > 0 || (against_half == 0 && odd);
    case Rounding::kFloor:
      return negative;
    case Rounding::kCeiling:
      return !negative;
    case Rounding::kTowardZero:
      break;
  }
  return false;
}

// Requires divisor > 0.
template <typename Integer>
Integer DivideRounding(const Integer& dividend, const Integer& divisor,
                       Rounding mode = Rounding::kHalfAwayFromZero) {
  const bool negative = dividend < 0;
  const Integer size = negative ? -dividend : dividend;
  Integer quotient = size / divisor;
  const Integer lost = size - quotient * divisor;
  if (lost != 0) {
    const Integer to_next = divisor - lost;
    const int against_half = lost < to_next ? -1 : (lost == to_next ? 0 : 1);
    if (RoundsAway(mode, negative, (quotient & 1) != 0, against_half)) ++quotient;
  }
  return negative ? -quotient : quotient;
}

template <typename T>
Result<T> WideMultiply(T a, T b) {
  return Fit(DivideRounding(Widen(a) * Widen(b), WidePowerOfTen(Traits<T>::kScale)), a, "*", b);
}

template <typename T>
Result<T> WideDivide(T a, T b) {
  if (b == T{}) return DivisionByZero(a);
  const Wide divisor = Widen(b);
  const Wide dividend = Widen(a) * WidePowerOfTen(Traits<T>::kScale) * divisor.sign();
  return Fit(DivideRounding(dividend, Wide(mp::abs(divisor))), a, "/", b);
}

template <typename T>
Result<T> WideQuotient(T a, T b) {
  if (b == T{}) return DivisionByZero(a);
  return Fit(Widen(a) / Widen(b) * WidePowerOfTen(Traits<T>::kScale), a, "/", b);
}

template <typename T>
Result<T> WideRound(T value, int64_t digits, Rounding mode) {
  constexpr int kScale = Traits<T>::kScale;
  if (digits >= kScale) return value;
  const Wide& unit = WidePowerOfTen(kScale - std::max<int64_t>(digits, -Traits<T>::kDigits));
  if (const auto rounded = Traits<T>::Narrow(DivideRounding(Widen(value), unit, mode) * unit)) {
    return *rounded;
  }
  return Overflow<T>(Format("ROUND({}, {})", ToString(value), digits));
}

// A number's text taken apart: it is `whole`.`fraction` times 10^exponent.
struct Written {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;

  int64_t size() const { return static_cast<int64_t>(whole.size() + fraction.size()); }
  // Zero outside the digits written.
  int operator[](int64_t index) const {
    if (index < 0 || index >= size()) return 0;
    const auto at = static_cast<size_t>(index);
    return (at < whole.size() ? whole[at] : fraction[at - whole.size()]) - '0';
  }
  int64_t NextNonZero(int64_t index) const {
    index = std::max<int64_t>(index, 0);
    while (index < size() && (*this)[index] == 0) ++index;
    return index;
  }
};

std::optional<Written> ScanNumber(std::string_view text) {
  Scanner in(text);
  Written number;
  in.TakeSpaces();
  number.negative = in.TakeMinus();
  number.whole = in.TakeDigits();
  if (in.Take('.')) number.fraction = in.TakeDigits();
  if (in.Take('e') || in.Take('E')) {
    const bool negative = in.TakeMinus();
    const std::string_view digits = in.TakeDigits();
    if (digits.empty()) return std::nullopt;
    constexpr int64_t kBeyondAnyText = int64_t{1} << 40;
    for (const char digit : digits) {
      number.exponent = std::min(number.exponent * 10 + (digit - '0'), kBeyondAnyText);
    }
    if (negative) number.exponent = -number.exponent;
  }
  in.TakeSpaces();
  return in.done() && number.size() > 0 ? std::optional(number) : std::nullopt;
}

template <typename T>
std::optional<T> FromWritten(const Written& number, Rounding mode) {
  const int64_t first = number.NextNonZero(0);
  if (first == number.size()) return T{};
  const int64_t kept =
      static_cast<int64_t>(number.whole.size()) + number.exponent + Traits<T>::kScale;
  if (kept - first > Traits<T>::kDigits) return std::nullopt;

  constexpr int64_t kChunkDigits = 18;
  typename Traits<T>::Integer scaled = 0;
  const int64_t written = std::min(kept, number.size());
  for (int64_t at = first; at < written;) {
    const int64_t count = std::min(kChunkDigits, written - at);
    int64_t chunk = 0;
    for (const int64_t end = at + count; at < end; ++at) chunk = chunk * 10 + number[at];
    scaled = scaled * static_cast<int64_t>(kPowersOfTen[count]) + chunk;
  }
  if (kept > written) {
    scaled *= Traits<T>::PowerOfTen(kept - written);
  } else if (number.NextNonZero(kept) < number.size()) {
    const bool more = number.NextNonZero(kept + 1) < number.size();
    const int against_half = number[kept] == 5 && more ? 1 : number[kept] - 5;
    if (RoundsAway(mode, number.negative, number[kept - 1] % 2 != 0, against_half)) ++scaled;
  }
  return Traits<T>::Narrow(number.negative ? -scaled : scaled);
}

template <typename T>
Result<T> Parse(std::string_view text, Rounding mode) {
  if (const std::optional<Written> number = ScanNumber(text)) {
    if (const std::optional<T> value = FromWritten<T>(*number, mode)) return *value;
  }
  return QueryError("Invalid {} value: {}", Traits<T>::kName, text);
}

// Appends `digits` times 10^-scale. Requires scale >= 0.
void AppendScaled(std::string& out, bool negative, std::string_view digits, size_t scale) {
  if (negative) out += '-';
  const size_t whole = digits.size() > scale ? digits.size() - scale : 0;
  out += whole > 0 ? digits.substr(0, whole) : "0";
  const std::string_view fraction = digits.substr(whole);
  const size_t last = fraction.find_last_not_of('0');
  if (last == std::string_view::npos) return;
  out += '.';
  out.append(scale - fraction.size(), '0');
  out += fraction.substr(0, last + 1);
}

void AppendScaled(std::string& out, const Wide& scaled, size_t scale) {
  AppendScaled(out, scaled.sign() < 0, Wide(mp::abs(scaled)).str(), scale);
}

// A finite double as mantissa times 2^exponent.
struct Binary {
  int64_t mantissa;
  int exponent;
};

Binary Decompose(double value) {
  constexpr int kBits = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return {static_cast<int64_t>(fraction * 0x1p53), exponent - kBits};
}

template <typename T>
Result<T> FromDouble(double value) {
  if (!std::isfinite(value)) {
    return QueryError("Illegal conversion of non-finite floating point number to {}: {}",
                      Traits<T>::kNameInErrors, ToString(value));
  }
  if (std::abs(value) < 1e-40) return T{};
  if (std::abs(value) < 1e40) {
    const auto [mantissa, exponent] = Decompose(value);
    const Wide scaled = WidePowerOfTen(Traits<T>::kScale) * mantissa;
    const Wide power = Wide(1) << std::abs(exponent);
    const auto result =
        Traits<T>::Narrow(exponent >= 0 ? scaled * power : DivideRounding(scaled, power));
    if (result) return *result;
  }
  return OutOfRange<T>(ToString(value));
}

template <typename T>
Result<T> FromScaled(std::string_view unscaled, int scale) {
  // Past this either way, any 32-byte integer rounds to zero or overflows.
  constexpr int64_t kFarthest = 80;
  const int64_t shift = std::clamp(int64_t{Traits<T>::kScale} - scale, -kFarthest, kFarthest);
  const Wide value = WidenBytes(unscaled);
  const Wide& power = WidePowerOfTen(std::abs(shift));
  const auto result = Traits<T>::Narrow(shift >= 0 ? value * power : DivideRounding(value, power));
  if (result) return *result;
  return OutOfRange<T>(ScaledToString(unscaled, scale));
}

template <typename Integer, typename T>
Result<int64_t> FitInt64(const Integer& rounded, T value) {
  if (rounded < std::numeric_limits<int64_t>::min() ||
      rounded > std::numeric_limits<int64_t>::max()) {
    return QueryError("int64 out of range: {}", ToString(value));
  }
  return static_cast<int64_t>(rounded);
}

Wide Joined(Int128 high, Uint128 low) { return Wide(high) * (Wide(1) << 64) + Wide(low); }

}  // namespace

BigNumeric BigNumeric::FromStored(std::string_view bytes) {
  BigNumeric value;
  std::memcpy(value.words.data(), bytes.data(), sizeof value.words);
  std::ranges::reverse(value.words);
  for (uint64_t& word : value.words) word = __builtin_bswap64(word);
  value.words[3] ^= kTopBit;
  return value;
}

std::array<char, 32> BigNumeric::Stored() const {
  std::array<uint64_t, 4> stored = {words[3] ^ kTopBit, words[2], words[1], words[0]};
  for (uint64_t& word : stored) word = __builtin_bswap64(word);
  return std::bit_cast<std::array<char, 32>>(stored);
}

void BigNumeric::AppendTo(ColumnBuilder& out) const {
  const std::array<char, 32> stored = Stored();
  out.AppendText({stored.data(), stored.size()});
}

std::strong_ordering BigNumeric::operator<=>(const BigNumeric& other) const {
  if (negative() != other.negative()) return other.negative() <=> negative();
  return std::lexicographical_compare_three_way(words.rbegin(), words.rend(), other.words.rbegin(),
                                                other.words.rend());
}

std::optional<Rounding> RoundingFromName(std::string_view name) {
  if (EqualsIgnoreCase(name, "ROUND_HALF_AWAY_FROM_ZERO")) return Rounding::kHalfAwayFromZero;
  if (EqualsIgnoreCase(name, "ROUND_HALF_EVEN")) return Rounding::kHalfEven;
  return std::nullopt;
}

Error NumericOverflow(Numeric a, std::string_view operation, Numeric b) {
  return Overflow<Numeric>(Format("{} {} {}", ToString(a), operation, ToString(b)));
}

Result<Numeric> Multiply(Numeric a, Numeric b) {
  Uint128 product = 0;
  if (__builtin_mul_overflow(Magnitude(a.scaled), Magnitude(b.scaled), &product) ||
      __builtin_add_overflow(product, kNumericOne / 2, &product)) {
    return WideMultiply(a, b);
  }
  const auto size = static_cast<Int128>(product / kNumericOne);
  return Numeric{(a.scaled < 0) != (b.scaled < 0) ? -size : size};
}

Result<Numeric> Divide(Numeric a, Numeric b) {
  const Uint128 divisor = Magnitude(b.scaled);
  if (divisor == 0 || Magnitude(a.scaled) >= Uint128{kPowersOfTen[29]}) return WideDivide(a, b);
  const auto size =
      static_cast<Int128>((Magnitude(a.scaled) * kNumericOne + divisor / 2) / divisor);
  return Numeric{(a.scaled < 0) != (b.scaled < 0) ? -size : size};
}

Result<BigNumeric> Add(BigNumeric a, BigNumeric b) {
  BigNumeric sum = a;
  AddWords(sum.words, b.words);
  if (a.negative() != b.negative() || a.negative() == sum.negative()) return sum;
  return Fit(Widen(a) + Widen(b), a, "+", b);
}

Result<BigNumeric> Subtract(BigNumeric a, BigNumeric b) {
  return Fit(Widen(a) - Widen(b), a, "-", b);
}

Result<BigNumeric> Multiply(BigNumeric a, BigNumeric b) { return WideMultiply(a, b); }
Result<BigNumeric> Divide(BigNumeric a, BigNumeric b) { return WideDivide(a, b); }

Result<Numeric> Quotient(Numeric a, Numeric b) {
  if (b.scaled == 0 || Magnitude(a.scaled) >= Uint128{kPowersOfTen[29]}) return WideQuotient(a, b);
  return Numeric{a.scaled / b.scaled * kNumericOne};
}

Result<Numeric> Remainder(Numeric a, Numeric b) {
  if (b.scaled == 0) return DivisionByZero(a);
  return Numeric{a.scaled % b.scaled};
}

Result<BigNumeric> Quotient(BigNumeric a, BigNumeric b) { return WideQuotient(a, b); }

Result<BigNumeric> Remainder(BigNumeric a, BigNumeric b) {
  if (b == BigNumeric{}) return DivisionByZero(a);
  return Fit(Widen(a) % Widen(b), a, "/", b);
}

Result<Numeric> Round(Numeric value, int64_t digits, Rounding mode) {
  if (digits >= kNumericScale) return value;
  if (digits < -kNumericScale || Magnitude(value.scaled) >= kTopBit) {
    return WideRound(value, digits, mode);
  }
  const auto unit = static_cast<int64_t>(kPowersOfTen[kNumericScale - digits]);
  return Numeric{Int128{DivideRounding(static_cast<int64_t>(value.scaled), unit, mode)} * unit};
}

Result<BigNumeric> Round(BigNumeric value, int64_t digits, Rounding mode) {
  return WideRound(value, digits, mode);
}

Result<Numeric> ParseNumeric(std::string_view text, Rounding mode) {
  return Parse<Numeric>(text, mode);
}

Result<BigNumeric> ParseBigNumeric(std::string_view text, Rounding mode) {
  return Parse<BigNumeric>(text, mode);
}

void AppendDecimal(std::string& out, Numeric value) {
  const Uint128 size = Magnitude(value.scaled);
  char digits[40];
  const char* end = size < kTopBit
                        ? std::to_chars(digits, std::end(digits), static_cast<uint64_t>(size)).ptr
                        : std::to_chars(digits, std::end(digits), size).ptr;
  AppendScaled(out, value.scaled < 0, {digits, end}, kNumericScale);
}

void AppendDecimal(std::string& out, BigNumeric value) {
  AppendScaled(out, Widen(value), kBigNumericScale);
}

std::string ToString(Numeric value) {
  std::string text;
  AppendDecimal(text, value);
  return text;
}

std::string ToString(BigNumeric value) {
  std::string text;
  AppendDecimal(text, value);
  return text;
}

Result<Numeric> ToNumeric(double value) {
  if (const double size = std::abs(value); !(size > 1e-10 && size < 1e15)) {
    return FromDouble<Numeric>(value);
  }
  const auto [mantissa, exponent] = Decompose(value);
  const Int128 halves = Int128{std::abs(mantissa)} * kNumericOne >> (-exponent - 1);
  const Int128 size = (halves + 1) >> 1;
  return Numeric{value < 0 ? -size : size};
}

Result<Numeric> ToNumeric(BigNumeric value) {
  const Wide& unit = WidePowerOfTen(kBigNumericScale - kNumericScale);
  if (const auto result = Traits<Numeric>::Narrow(DivideRounding(Widen(value), unit))) {
    return *result;
  }
  return OutOfRange<Numeric>(ToString(value));
}

BigNumeric ToBigNumeric(int64_t value) { return ToBigNumeric(ToNumeric(value)); }

BigNumeric ToBigNumeric(Numeric value) {
  const Wide& unit = WidePowerOfTen(kBigNumericScale - kNumericScale);
  return *Traits<BigNumeric>::Narrow(Widen(value) * unit);
}

Result<BigNumeric> ToBigNumeric(double value) { return FromDouble<BigNumeric>(value); }

Result<int64_t> ToInt64(Numeric value) {
  return FitInt64(DivideRounding<Int128>(Int128{value.scaled}, kNumericOne), value);
}

Result<int64_t> ToInt64(BigNumeric value) {
  return FitInt64(DivideRounding(Widen(value), WidePowerOfTen(kBigNumericScale)), value);
}

double ToDouble(Numeric value) {
  const Uint128 size = Magnitude(value.scaled);
  // Both operands are exact, so the division rounds only once.
  if (size >> 53 == 0) return static_cast<double>(static_cast<int64_t>(value.scaled)) / kNumericOne;
  // The quotient has far more bits than a double, and its last records an inexact division.
  const int shift = std::countl_zero(size);
  const Uint128 quotient = (size << shift) / kNumericOne;
  const Uint128 inexact = quotient * kNumericOne != size << shift ? 1 : 0;
  const double result = std::ldexp(static_cast<double>(quotient | inexact), -shift);
  return value.scaled < 0 ? -result : result;
}

double ToDouble(BigNumeric value) { return *ParseFloat64(ToString(value)); }

Result<Numeric> NumericFromScaled(std::string_view unscaled, int scale) {
  return FromScaled<Numeric>(unscaled, scale);
}

Result<BigNumeric> BigNumericFromScaled(std::string_view unscaled, int scale) {
  return FromScaled<BigNumeric>(unscaled, scale);
}

std::string ScaledToString(std::string_view unscaled, int scale) {
  constexpr int kLongestPlain = 1000;
  const Wide value = WidenBytes(unscaled);
  if (scale < -kLongestPlain || scale > kLongestPlain) {
    return Format("{}e{}", value.str(), -int64_t{scale});
  }
  std::string text;
  AppendScaled(text, value, std::max(scale, 0));
  if (scale < 0 && value != 0) text.append(-scale, '0');
  return text;
}

Result<Numeric> NumericSum::Total() const { return Fit<Numeric>(Joined(high_, low_), "SUM"); }

Result<Numeric> NumericSum::Average(int64_t count) const {
  return Fit<Numeric>(DivideRounding(Joined(high_, low_), Wide(count)), "AVG");
}

void BigNumericSum::Add(BigNumeric value) { AddWords(words_, value.words); }
void BigNumericSum::Merge(const BigNumericSum& other) { AddWords(words_, other.words_); }
Result<BigNumeric> BigNumericSum::Total() const { return Fit<BigNumeric>(Widen(words_), "SUM"); }

Result<BigNumeric> BigNumericSum::Average(int64_t count) const {
  return Fit<BigNumeric>(DivideRounding(Widen(words_), Wide(count)), "AVG");
}

}  // namespace tarn
