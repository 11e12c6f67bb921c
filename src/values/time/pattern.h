// The percent patterns of FORMAT_DATE, PARSE_TIMESTAMP and their kin, such as "%Y-%m-%d".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "values/time/zone.h"
#include "values/type.h"

namespace tarn {

// `kind` is DATE, TIME, DATETIME or TIMESTAMP, a value is in that type's own unit, and `zone`
// matters only to a TIMESTAMP. Failures are `invalidQuery` errors.
class TimePattern {
 public:
  // One step of a pattern. Elements that stand for others, such as %F, become several.
  struct Element {
    char code = '\0';  // the letter after the percent sign, or none for literal text
    char flag = '\0';  // '-' drops padding, '_' pads with spaces, '0' with zeros, '^' is upper case
    bool extended = false;  // %E
    int digits = 0;         // after %E, with kAllDigits for '*'
    uint8_t kinds = 0;      // a bit for each type that has what it stands for
    std::string literal;
    std::string written;  // empty for all but the first step of an element
  };
  static constexpr int kAllDigits = -1;

  static Result<TimePattern> Prepare(std::string_view pattern);

  // An element that `kind` has no part for is left as it is written.
  void Print(std::string& out, int64_t value, TypeKind kind, const Zone& zone) const;
  // What the pattern leaves out is taken from 1970-01-01 00:00:00.
  Result<int64_t> Parse(std::string_view text, TypeKind kind, const Zone& zone) const;

 private:
  void Compile(std::string_view pattern);
  static bool Suits(const Element& element, TypeKind kind);

  std::vector<Element> elements_;
};

}  // namespace tarn
