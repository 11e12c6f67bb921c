#include "values/number/number_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <limits>

#include "values/scanner.h"

namespace tarn {
namespace {

constexpr int kShortPrecision = 15;
constexpr int kFullPrecision = 17;

}  // namespace

void AppendInt64(std::string& out, int64_t value) {
  char digits[20];
  out.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
}

void AppendFloat64(std::string& out, double value) {
  if (std::isnan(value)) {
    out += "nan";
    return;
  }
  char text[32];
  const double size = std::abs(value);
  if (size >= 1e-4 && size < 1e15) {
    // Here %.15g has no exponent, so it is the shortest text if that is short enough.
    const char* end = std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr;
    if (end - text <= kShortPrecision + 1) {
      out.append(text, end - text);
      return;
    }
  }
  const auto print = [&](int precision) {
    return std::to_chars(text, std::end(text), value, std::chars_format::general, precision).ptr;
  };
  const char* end = print(kShortPrecision);
  double read_back = 0;
  std::from_chars(text, end, read_back);
  if (read_back != value) end = print(kFullPrecision);
  out.append(text, end - text);
}

std::string ToString(double value) {
  std::string text;
  AppendFloat64(text, value);
  return text;
}

Result<int64_t> ParseInt64(std::string_view text) {
  const char* const end = text.end();
  int64_t plain = 0;
  if (const auto read = std::from_chars(text.begin(), end, plain);
      read.ptr == end && read.ec == std::errc()) {
    return plain;
  }
  Scanner in(TrimSpace(text));
  const bool negative = in.TakeMinus();
  const int base = in.TakeWord("0x") ? 16 : 10;
  const std::string_view digits = in.rest();
  uint64_t magnitude = 0;
  const auto read = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  const uint64_t largest = uint64_t{std::numeric_limits<int64_t>::max()} + (negative ? 1 : 0);
  if (read.ptr != digits.end() || read.ec != std::errc() || magnitude > largest) {
    return QueryError("Bad int64 value: {}", text);
  }
  return static_cast<int64_t>(negative ? -magnitude : magnitude);
}

Result<double> ParseFloat64(std::string_view text) {
  Scanner in(TrimSpace(text));
  const bool negative = in.TakeMinus();
  const std::string_view number = in.rest();
  double value = 0;
  const auto read = std::from_chars(number.begin(), number.end(), value);
  // from_chars would also take a second sign and "nan(...)".
  if (read.ec == std::errc::invalid_argument || read.ptr != number.end() || number.front() == '-' ||
      number.back() == ')') {
    return QueryError("Bad double value: {}", text);
  }
  if (read.ec == std::errc::result_out_of_range) {
    value = std::strtod(std::string(number).c_str(), nullptr);  // infinity or zero
  }
  return negative && !std::isnan(value) ? -value : value;
}

}  // namespace tarn
