#include "values/json/scanner.h"

#include <bit>

#include "values/json/json.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

using std::string_view;

// The four hexadecimal digits that `text` starts with, or -1.
int32_t ReadCodeUnit(string_view text) {
  if (text.size() < 4) return -1;
  int32_t unit = 0;
  for (const char c : text.substr(0, 4)) {
    const int digit = HexDigitValue(c);
    if (digit < 0) return -1;
    unit = unit << 4 | digit;
  }
  return unit;
}

// `rest` follows a \u. Gives -1 for half a surrogate pair.
int32_t TakeCodePoint(string_view& rest) {
  const int32_t high = ReadCodeUnit(rest);
  rest.remove_prefix(4);
  if (high < 0xD800 || high > 0xDFFF) return high;
  const int32_t low = rest.starts_with("\\u") ? ReadCodeUnit(rest.substr(2)) : -1;
  if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return -1;
  rest.remove_prefix(6);
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

}  // namespace

JsonKind KindOfJson(string_view value) {
  switch (value.front()) {
    case '{':
      return JsonKind::kObject;
    case '[':
      return JsonKind::kArray;
    case '"':
    case '\'':
      return JsonKind::kString;
    case 't':
    case 'f':
      return JsonKind::kBoolean;
    case 'n':
      return JsonKind::kNull;
    default:
      return JsonKind::kNumber;
  }
}

const char* FindStringBreak(const char* at, const char* end, char quote) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  // The lowest bit set in the result marks the first byte of `word` that is below `bound`.
  const auto below = [](uint64_t word, uint64_t bound) {
    return (word - kOnes * bound) & ~word & kOnes * 0x80;
  };
  for (uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, sizeof word);
    const uint64_t found =
        below(word ^ kOnes * quote, 1) | below(word ^ kOnes * '\\', 1) | below(word, ' ');
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (at != end && *at != quote && *at != '\\' && static_cast<unsigned char>(*at) >= ' ') ++at;
  return at;
}

string_view JsonScanner::ReadKey() {
  Peek();
  const char* start = at_;
  if (!SkipString()) return {};
  const string_view key(start, at_);
  return Take(':') ? key : string_view();
}

string_view JsonScanner::ReadValue() {
  Peek();
  const char* start = at_;
  return SkipValue(0) ? string_view(start, at_) : string_view();
}

bool JsonScanner::SkipValue(int depth) {
  switch (const char first = Peek()) {
    case '{':
    case '[': {
      const char close = first == '{' ? '}' : ']';
      ++at_;
      if (depth == kMaxJsonDepth) return false;
      if (Take(close)) return true;
      do {
        if ((first == '{' && ReadKey().empty()) || !SkipValue(depth + 1)) return false;
      } while (Take(','));
      return Take(close);
    }
    case '"':
    case '\'':
      return SkipString();
    case 't':
      return SkipWord("true");
    case 'f':
      return SkipWord("false");
    case 'n':
      return SkipWord("null");
    default:
      return SkipNumber();
  }
}

bool JsonScanner::SkipString() {
  if (at_ == end_ || (*at_ != '"' && (*at_ != '\'' || !lenient_))) return false;
  const char quote = *at_++;
  while ((at_ = FindStringBreak(at_, end_, quote)) != end_) {
    const char found = *at_++;
    if (found == quote) return true;
    if (found == '\\' ? !SkipEscape() : !lenient_) return false;
  }
  return false;
}

bool JsonScanner::SkipEscape() {
  if (at_ == end_) return false;
  const char escaped = *at_++;
  if (escaped == 'u') return ReadCodeUnit(rest()) >= 0;
  return lenient_ || string_view("\"\\/bfnrt").find(escaped) != kNotFound;
}

bool JsonScanner::SkipNumber() {
  SkipOneOf("-");
  if (!SkipOneOf("0") && !SkipDigits()) return false;
  if (SkipOneOf(".") && !SkipDigits()) return false;
  if (!SkipOneOf("eE")) return true;
  SkipOneOf("+-");
  return SkipDigits();
}

bool JsonScanner::SkipDigits() {
  const char* start = at_;
  while (at_ != end_ && IsAsciiDigit(*at_)) ++at_;
  return at_ != start;
}

// One or two characters.
bool JsonScanner::SkipOneOf(string_view characters) {
  if (at_ == end_ || (*at_ != characters.front() && *at_ != characters.back())) return false;
  ++at_;
  return true;
}

bool JsonScanner::SkipWord(string_view word) {
  if (!rest().starts_with(word)) return false;
  at_ += word.size();
  return true;
}

bool AppendUnescaped(std::string& out, string_view quoted) {
  string_view rest = quoted.substr(1, quoted.size() - 2);
  bool whole = true;
  for (size_t at = 0; (at = rest.find('\\')) != kNotFound;) {
    out += rest.substr(0, at);
    const char escaped = rest[at + 1];
    rest.remove_prefix(at + 2);
    if (escaped == 'u') {
      const int32_t code_point = TakeCodePoint(rest);
      whole &= code_point >= 0;
      AppendCodePoint(out, code_point < 0 ? 0xFFFD : code_point);
    } else {
      const size_t control = string_view("bfnrt").find(escaped);
      out += control == kNotFound ? escaped : "\b\f\n\r\t"[control];
    }
  }
  out += rest;
  return whole;
}

}  // namespace tarn
