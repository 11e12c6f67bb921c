// Reading and writing the fixed shapes of numbers, dates and times.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace tarn {

constexpr bool IsAsciiDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsAsciiSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Takes pieces off the front of a text. A call that finds no such piece takes nothing.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  bool done() const { return at_ == end_; }
  // '\0' at the end.
  char peek() const { return done() ? '\0' : *at_; }
  std::string_view rest() const { return {at_, end_}; }
  void Skip(size_t count) { at_ += count; }

  bool Take(char c) {
    if (done() || *at_ != c) return false;
    ++at_;
    return true;
  }
  // In any letter case.
  bool TakeWord(std::string_view word) {
    if (!StartsWithIgnoreCase(rest(), word)) return false;
    at_ += word.size();
    return true;
  }
  // Takes an optional sign, and tells whether it was a minus.
  bool TakeMinus() { return !Take('+') && Take('-'); }

  template <typename Predicate>
  std::string_view TakeWhile(Predicate predicate) {
    const char* start = at_;
    while (at_ != end_ && predicate(*at_)) ++at_;
    return {start, at_};
  }
  std::string_view TakeDigits() {
    return TakeWhile([](char c) { return IsAsciiDigit(c); });
  }
  bool TakeSpaces() {
    return !TakeWhile([](char c) { return IsAsciiSpace(c); }).empty();
  }

  // A number of `fewest` to `most` digits, as many as there are. Requires most <= 18.
  bool TakeNumber(int fewest, int most, int64_t& number) {
    int64_t value = 0;
    int count = 0;
    for (; count < most && at_ + count != end_ && IsAsciiDigit(at_[count]); ++count) {
      value = value * 10 + (at_[count] - '0');
    }
    if (count < fewest) return false;
    at_ += count;
    number = value;
    return true;
  }

  // One to `most` digits of a fraction of a second, cut to microseconds.
  bool TakeMicros(int most, int64_t& micros) {
    if (!IsAsciiDigit(peek())) return false;
    micros = 0;
    for (int64_t unit = 100'000; most > 0 && IsAsciiDigit(peek()); --most, unit /= 10) {
      micros += unit * (*at_++ - '0');
    }
    return true;
  }

 private:
  const char* at_;
  const char* end_;
};

// Appends `value`, which must not be negative, filled on the left to `width` characters.
inline void AppendPadded(std::string& out, int64_t value, int width, char fill = '0') {
  char digits[20];
  const char* end = std::to_chars(digits, digits + sizeof digits, value).ptr;
  for (auto length = end - digits; length < width; ++length) out += fill;
  for (const char* digit = digits; digit != end; ++digit) out += *digit;
}

}  // namespace tarn
