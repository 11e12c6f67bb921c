// Reading JSON text in place, with no tree built. A value is the string_view of its own text.
#pragma once

#include <string>
#include <string_view>

namespace tarn {

enum class JsonKind { kObject, kArray, kString, kNumber, kBoolean, kNull };

// Of a well-formed value.
JsonKind KindOfJson(std::string_view value);

// Moves through text that may be malformed. A read gives an empty view where it is.
class JsonScanner {
 public:
  // The functions that extract from a STRING are lenient: a string may be in single quotes, and
  // hold control characters and unknown escapes.
  enum class Syntax { kStrict, kLenient };

  explicit JsonScanner(std::string_view text, Syntax syntax = Syntax::kStrict)
      : at_(text.begin()), end_(text.end()), lenient_(syntax == Syntax::kLenient) {}

  // The next character after any space, or 0 at the end.
  char Peek() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r')) ++at_;
    return at_ == end_ ? '\0' : *at_;
  }
  bool Take(char expected) {
    if (Peek() != expected) return false;
    ++at_;
    return true;
  }
  std::string_view rest() const { return {at_, end_}; }

  // A member's name with its quotes; the colon is passed too.
  std::string_view ReadKey();
  // Any value that nests no deeper than kMaxJsonDepth.
  std::string_view ReadValue();

 private:
  bool SkipValue(int depth);
  bool SkipString();
  bool SkipEscape();
  bool SkipNumber();
  bool SkipDigits();
  bool SkipOneOf(std::string_view characters);
  bool SkipWord(std::string_view word);

  const char* at_;
  const char* end_;
  bool lenient_;
};

// The members or elements of a well-formed object or array: `while (items.Next())`.
class JsonItems {
 public:
  explicit JsonItems(std::string_view container)
      : scanner_(container.substr(1), JsonScanner::Syntax::kLenient),
        object_(container.front() == '{') {}

  bool Next() {
    scanner_.Take(',');
    if (object_) key_ = scanner_.ReadKey();
    value_ = scanner_.ReadValue();
    return !value_.empty();
  }
  // With its quotes. Empty in an array.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }
  // From the key, if there is one, to the end of the value.
  std::string_view whole() const { return {object_ ? key_.begin() : value_.begin(), value_.end()}; }

 private:
  JsonScanner scanner_;
  bool object_;
  std::string_view key_;
  std::string_view value_;
};

// Appends the characters of a well-formed string. False if it has half a surrogate pair, for which
// U+FFFD is appended.
bool AppendUnescaped(std::string& out, std::string_view quoted);

// The characters of a well-formed string: a part of `quoted`, or else of `buffer`.
inline std::string_view Unquoted(std::string_view quoted, std::string& buffer) {
  if (quoted.find('\\') == std::string_view::npos) return quoted.substr(1, quoted.size() - 2);
  buffer.clear();
  AppendUnescaped(buffer, quoted);
  return buffer;
}

// The first character in [at, end) that is `quote`, a backslash or a control character, or `end`.
const char* FindStringBreak(const char* at, const char* end, char quote);

}  // namespace tarn
