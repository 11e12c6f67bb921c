#include "values/number/format_model.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "values/number/decimal.h"
#include "values/scanner.h"

namespace tarn {
namespace {

Error BadFormat(std::string_view why) { return QueryError("Error in format string: {}", why); }

bool HasAnyOf(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

int64_t CountPlaces(std::string_view elements) {
  return std::ssize(elements) - std::ranges::count(elements, ',');
}

std::string RightAligned(std::string text, size_t width) {
  if (text.size() < width) text.insert(0, width - text.size(), ' ');
  return text;
}

std::string PlainText(Cell number) {
  switch (number.kind()) {
    case TypeKind::kInt64:
      return std::to_string(number.As<int64_t>());
    case TypeKind::kNumeric:
      return ToString(number.As<Numeric>());
    case TypeKind::kBigNumeric:
      return ToString(BigNumeric::FromCell(number));
    default: {
      char text[400];
      return {
          text,
          std::to_chars(text, std::end(text), number.As<double>(), std::chars_format::fixed).ptr};
    }
  }
}

std::string RomanNumeral(std::optional<uint64_t> value) {
  constexpr size_t kWidth = 15;
  constexpr std::pair<uint64_t, std::string_view> kNumerals[] = {
      {1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"},
      {40, "XL"},  {10, "X"},   {9, "IX"},  {5, "V"},    {4, "IV"},  {1, "I"}};
  std::string text;
  if (!value || *value < 1 || *value > 3999) return text.append(kWidth, '#');
  for (const auto& [worth, letters] : kNumerals) {
    for (; *value >= worth; *value -= worth) text += letters;
  }
  return RightAligned(text, kWidth);
}

}  // namespace

// A finite number as 0.digits times 10^point, with no leading zero.
class NumberFormatModel::Digits {
 public:
  explicit Digits(std::string_view plain) {
    Scanner in(plain);
    negative_ = in.TakeMinus();
    digits_ = in.TakeDigits();
    point_ = std::ssize(digits_);
    if (in.Take('.')) digits_ += in.TakeDigits();
    const size_t zeros = std::min(digits_.find_first_not_of('0'), digits_.size());
    digits_.erase(0, zeros);
    point_ -= static_cast<int64_t>(zeros);
  }

  int signum() const { return digits_.empty() ? 0 : (negative_ ? -1 : 1); }
  // How many digits stand before the point; negative if zeros follow it.
  int64_t point() const { return digits_.empty() ? 0 : point_; }
  // The digit worth 10^power.
  char At(int64_t power) const {
    const int64_t index = point_ - 1 - power;
    return index >= 0 && index < std::ssize(digits_) ? digits_[index] : '0';
  }
  std::optional<uint64_t> Whole() const {
    uint64_t whole = 0;
    for (int64_t power = point() - 1; power >= 0; --power) {
      if (__builtin_mul_overflow(whole, 10, &whole) ||
          __builtin_add_overflow(whole, At(power) - '0', &whole)) {
        return std::nullopt;
      }
    }
    return whole;
  }

  void Shift(int64_t places) { point_ += places; }
  // Half away from zero.
  void Round(int64_t places) {
    const bool up = At(-places - 1) >= '5';
    digits_.resize(std::clamp<int64_t>(point_ + places, 0, std::ssize(digits_)));
    if (!up) return;
    while (digits_.ends_with('9')) digits_.pop_back();
    if (digits_.empty()) {
      digits_ = "0";
      ++point_;
    }
    ++digits_.back();
  }

 private:
  bool negative_;
  std::string digits_;
  int64_t point_;
};

Result<NumberFormatModel> NumberFormatModel::Prepare(std::string_view pattern) {
  NumberFormatModel model;
  TARN_CHECK(model.TakeElements(pattern));
  TARN_CHECK(model.Validate());
  return model;
}

Status NumberFormatModel::TakeElements(std::string_view pattern) {
  // Each of these gives false if its element is there already, or out of place.
  const auto once = [](bool& flag) { return !std::exchange(flag, true); };
  const auto sign = [&](Sign style) { return std::exchange(sign_, style) == Sign::kMinusBefore; };
  const auto currency = [&](const char* text) { return std::exchange(currency_, text).empty(); };
  const auto in_number = [&] {
    return exponent_ == '\0' && (sign_ == Sign::kMinusBefore || sign_ == Sign::kBefore);
  };
  for (Scanner in(pattern); !in.done();) {
    const std::string_view rest = in.rest();
    const char first = in.peek();
    const bool past_point = point_ || shifted_;
    bool fits = false;
    if (in.Take('0') || in.Take('9') || in.TakeWord("X")) {
      fits = in_number();
      (past_point ? fraction_ : whole_) += first;
    } else if (in.Take(',') || in.TakeWord("G")) {
      fits = in_number() && !past_point && !whole_.empty();
      whole_ += ',';
    } else if (in.Take('.') || in.TakeWord("D")) {
      fits = in_number() && !shifted_ && once(point_);
    } else if (in.TakeWord("V")) {
      fits = in_number() && !point_ && once(shifted_);
    } else if (in.TakeWord("EEEE")) {
      fits = in_number() && !shifted_;
      exponent_ = first;
    } else if (in.TakeWord("S")) {
      fits = sign(whole_.empty() && !past_point ? Sign::kBefore : Sign::kAfter);
    } else if (in.TakeWord("MI")) {
      fits = sign(Sign::kMinusAfter);
    } else if (in.TakeWord("PR")) {
      fits = sign(Sign::kBrackets);
    } else if (in.Take('$') || in.TakeWord("L")) {
      fits = currency("$");
    } else if (in.TakeWord("C")) {
      fits = currency(first == 'C' ? "USD" : "usd");
    } else if (in.TakeWord("B")) {
      fits = once(blank_zero_);
    } else if (in.TakeWord("FM")) {
      fits = once(compact_);
    } else if (in.TakeWord("RN")) {
      fits = std::exchange(roman_, first) == '\0';
    } else {
      return BadFormat(Format("Invalid format element at '{}'", rest));
    }
    if (!fits) return BadFormat(Format("Repeated or misplaced format element at '{}'", rest));
  }
  return Ok();
}

Status NumberFormatModel::Validate() const {
  constexpr size_t kMostHexDigits = 16;
  const std::string digits = whole_ + fraction_;
  const bool decimal_only =
      point_ || shifted_ || exponent_ != '\0' || !currency_.empty() || HasAnyOf(digits, "9,");
  if (roman_ != '\0') {
    if (decimal_only || !digits.empty() || blank_zero_ || sign_ != Sign::kMinusBefore) {
      return BadFormat("'RN' cannot appear with other elements than 'FM'");
    }
    return Ok();
  }
  if (digits.empty())
    return BadFormat("Format string must contain at least one of 'X', '0' or '9'");
  if (HasAnyOf(digits, "Xx")) {
    if (decimal_only) return BadFormat("'X' can appear only with '0', 'FM' and a sign");
    if (digits.size() > kMostHexDigits) return BadFormat("Max number of 'X' is 16");
  }
  if (exponent_ != '\0' && HasAnyOf(digits, ",")) {
    return BadFormat("',' or 'G' cannot appear together with 'EEEE'");
  }
  return Ok();
}

std::string NumberFormatModel::Overflowed() const {
  std::string body = whole_ + (point_ ? "." : "") + fraction_;
  std::ranges::replace_if(body, [](char c) { return c != ',' && c != '.'; }, '#');
  return body;
}

std::string NumberFormatModel::Decorate(std::string body, int signum) const {
  const bool negative = signum < 0;
  const std::string_view either = signum == 0 ? " " : (negative ? "-" : "+");
  const std::string_view minus = negative ? "-" : " ";
  std::string before;
  if (sign_ == Sign::kMinusBefore) before = minus;
  if (sign_ == Sign::kBefore) before = either;
  if (sign_ == Sign::kAfter) body += either;
  if (sign_ == Sign::kMinusAfter) body += minus;
  if (sign_ == Sign::kBrackets) {
    before = negative ? "<" : " ";
    body += negative ? ">" : " ";
  }
  return body.insert(std::min(body.find_first_not_of(' '), body.size()), before + currency_);
}

std::string NumberFormatModel::PrintHex(Digits number) const {
  number.Round(0);
  std::optional<uint64_t> rest = number.Whole();
  const size_t first_shown = std::min(whole_.find('0'), whole_.size() - 1);
  std::string body(whole_.size(), ' ');
  bool lower = false;
  for (size_t i = whole_.size(); rest && i-- > 0; *rest /= 16) {
    if (whole_[i] != '0') lower = whole_[i] == 'x';
    if (*rest == 0 && i < first_shown) break;
    body[i] = (lower ? "0123456789abcdef" : "0123456789ABCDEF")[*rest % 16];
  }
  return Decorate(rest == 0 ? body : Overflowed(), number.signum());
}

std::string NumberFormatModel::PrintDecimal(Digits number) const {
  const int64_t places = point_ ? std::ssize(fraction_) : 0;
  const std::string whole = shifted_ ? whole_ + fraction_ : (exponent_ != '\0' ? "0" : whole_);
  if (shifted_) number.Shift(std::ssize(fraction_));
  int64_t exponent = 0;
  if (exponent_ != '\0' && number.signum() != 0) {
    number.Round(places + 1 - number.point());
    exponent = number.point() - 1;
    number.Shift(-exponent);
  }
  number.Round(places);
  int64_t power = CountPlaces(whole);
  if (number.point() > power) return Decorate(Overflowed(), number.signum());

  std::string body;
  bool started = false;
  for (const char element : whole) {
    if (element != ',') {
      --power;
      started |= element == '0' || power < number.point() || (power == 0 && places == 0);
    }
    body += !started ? ' ' : (element == ',' ? ',' : number.At(power));
  }
  if (point_) {
    body += '.';
    for (int64_t place = 1; place <= places; ++place) body += number.At(-place);
    if (compact_) body.erase(body.find_last_not_of('0') + 1);
  }
  if (exponent_ != '\0') body += Format("{}{:+03}", exponent_, exponent);
  body = Decorate(std::move(body), number.signum());
  if (blank_zero_ && number.point() <= 0) std::ranges::fill(body, ' ');
  return body;
}

std::string NumberFormatModel::Print(Cell number) const {
  std::string text;
  if (number.kind() == TypeKind::kFloat64 && !std::isfinite(number.As<double>())) {
    const double value = number.As<double>();
    const int signum = std::isnan(value) ? 0 : (value < 0 ? -1 : 1);
    text = roman_ != '\0'
               ? RomanNumeral(std::nullopt)
               : Decorate(RightAligned(signum == 0 ? "NAN" : "INF", Overflowed().size()), signum);
  } else if (Digits digits(PlainText(number)); roman_ != '\0') {
    digits.Round(0);
    text = RomanNumeral(digits.signum() > 0 ? digits.Whole() : std::nullopt);
    if (roman_ == 'r') text = ToLower(text);
  } else {
    text = HasAnyOf(whole_, "Xx") ? PrintHex(std::move(digits)) : PrintDecimal(std::move(digits));
  }
  if (compact_) std::erase(text, ' ');
  return text;
}

}  // namespace tarn
