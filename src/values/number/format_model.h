// The number patterns of CAST's FORMAT clause, such as "$999,990.00".
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "values/column.h"

namespace tarn {

class NumberFormatModel {
 public:
  // Fails as `invalidQuery`.
  static Result<NumberFormatModel> Prepare(std::string_view pattern);

  // Requires a non-NULL number of any type.
  std::string Print(Cell number) const;

 private:
  enum class Sign : uint8_t { kMinusBefore, kBefore, kAfter, kMinusAfter, kBrackets };
  class Digits;

  Status TakeElements(std::string_view pattern);
  Status Validate() const;
  std::string PrintHex(Digits number) const;
  std::string PrintDecimal(Digits number) const;
  std::string Overflowed() const;
  // Adds the currency and the sign next to the first digit of `body`.
  std::string Decorate(std::string body, int signum) const;

  std::string whole_;     // the elements before the point: '0', '9', 'X', 'x' and ','
  std::string fraction_;  // those after it, or after V
  std::string currency_;
  Sign sign_ = Sign::kMinusBefore;
  char exponent_ = '\0';  // 'E' or 'e'
  char roman_ = '\0';     // 'R' or 'r'
  bool point_ = false;
  bool shifted_ = false;
  bool blank_zero_ = false;
  bool compact_ = false;
};

}  // namespace tarn
