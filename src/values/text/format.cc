// FORMAT.
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "values/cast.h"
#include "values/json/json.h"
#include "values/text/by_type.h"
#include "values/text/kernels.h"
#include "values/text/literal.h"

namespace tarn::text_kernels {
namespace {

using std::string_view;

constexpr int64_t kAbsent = -1;
constexpr int64_t kFromArgument = -2;
constexpr int64_t kLargestWidth = int64_t{1} << 24;

// %[flags][width][.precision]conversion, and the plain text before it.
struct Specifier {
  std::string before;
  bool left = false;
  bool plus = false;
  bool space = false;
  bool alternate = false;
  bool zeros = false;
  bool grouped = false;
  int64_t width = kAbsent;
  int64_t precision = kAbsent;
  char conversion = 0;

  bool IsOneOf(string_view conversions) const { return conversions.find(conversion) != kNotFound; }
  bool TakeFlag(char flag) {
    constexpr string_view kFlags = "-+ #0'";
    const size_t index = kFlags.find(flag);
    if (index != kNotFound)
      *std::array{&left, &plus, &space, &alternate, &zeros, &grouped}[index] = true;
    return index != kNotFound;
  }
};

// What a `*` or the specifier itself says for one row.
struct Sizes {
  size_t width;
  int64_t precision;  // negative if absent
  bool left;
};

constexpr string_view kIntegerConversions = "dioxX";
constexpr string_view kFractionConversions = "fFeEgG";

Error TooWide() { return QueryError("A width or precision in FORMAT exceeds {}", kLargestWidth); }

Result<int64_t> TakeSize(string_view& rest) {
  if (rest.starts_with('*')) {
    rest.remove_prefix(1);
    return kFromArgument;
  }
  int64_t size = kAbsent;
  for (; !rest.empty() && IsAsciiDigit(rest.front()); rest.remove_prefix(1)) {
    size = std::max<int64_t>(size, 0) * 10 + (rest.front() - '0');
    if (size > kLargestWidth) return TooWide();
  }
  return size;
}

// `rest` follows the percent sign.
Status TakeSpecifier(string_view& rest, Specifier& specifier) {
  while (!rest.empty() && specifier.TakeFlag(rest.front())) rest.remove_prefix(1);
  TARN_TRY(specifier.width, TakeSize(rest));
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    TARN_TRY(specifier.precision, TakeSize(rest));
    if (specifier.precision == kAbsent) specifier.precision = 0;
  }
  if (rest.empty()) return QueryError("Invalid FORMAT string: it ends inside a format specifier");
  specifier.conversion = rest.front();
  if (!specifier.IsOneOf("dioxXfFeEgGpPstT")) {
    return QueryError("Invalid format specifier character \"{}\" in FORMAT string",
                      rest.substr(0, CharacterUnits::Next(rest, 0)));
  }
  rest.remove_prefix(1);
  return Ok();
}

struct Template {
  static Result<Template> Prepare(string_view rest) {
    Template parsed;
    for (size_t at = 0; (at = rest.find('%')) != kNotFound;) {
      parsed.tail += rest.substr(0, at);
      rest.remove_prefix(at + 1);
      if (rest.starts_with('%')) {
        parsed.tail += '%';
        rest.remove_prefix(1);
        continue;
      }
      Specifier specifier{.before = std::exchange(parsed.tail, {})};
      TARN_CHECK(TakeSpecifier(rest, specifier));
      if (specifier.width == kFromArgument) parsed.arguments += 'd';
      if (specifier.precision == kFromArgument) parsed.arguments += 'd';
      parsed.arguments += specifier.conversion;
      parsed.specifiers.push_back(std::move(specifier));
    }
    parsed.tail += rest;
    return parsed;
  }

  Status CheckCount(size_t count) const {
    if (count == arguments.size()) return Ok();
    return QueryError("Too {} arguments to FORMAT for its pattern; Expected {}; Got {}",
                      count < arguments.size() ? "few" : "many", arguments.size() + 1, count + 1);
  }

  Status CheckType(size_t index, const Type& type) const {
    const char conversion = arguments[index];
    const auto expect = [&](bool fits, string_view expected) -> Status {
      if (fits) return Ok();
      return QueryError("Invalid type for argument {} to FORMAT; Expected {}; Got {}", index + 2,
                        expected, type.ToString());
    };
    if (conversion == 's') return expect(type.Is(TypeKind::kString), "STRING");
    if (AsciiLower(conversion) == 't') return Ok();
    if (AsciiLower(conversion) == 'p') return expect(type.Is(TypeKind::kJson), "JSON");
    const bool integer = type.Is(TypeKind::kInt64);
    if (kIntegerConversions.find(conversion) != kNotFound) return expect(integer, "integer");
    return expect(IsNumber(type.kind()) && !integer, "FLOAT64, NUMERIC or BIGNUMERIC");
  }

  std::vector<Specifier> specifiers;
  std::string tail;
  std::string arguments;  // the conversion that each argument must suit
};

// The functions below write at the end of `out`, where the field so far is out[start...].

void Pad(std::string& out, size_t start, const Sizes& sizes) {
  if (sizes.width == 0) return;
  const size_t length = CharacterUnits::Count(string_view(out).substr(start));
  if (length < sizes.width) out.insert(sizes.left ? out.size() : start, sizes.width - length, ' ');
}

void GroupDigits(std::string& out, size_t start, size_t end, size_t group, char separator) {
  for (; end > start + group; end -= group) out.insert(end - group, 1, separator);
}

void AppendSign(std::string& out, bool negative, const Specifier& specifier) {
  if (negative || specifier.plus || specifier.space) {
    out += negative ? '-' : specifier.plus ? '+' : ' ';
  }
}

void FillWithZeros(std::string& out, size_t start, size_t digits, const Sizes& sizes) {
  const size_t length = out.size() - start;
  if (!sizes.left && length < sizes.width) out.insert(digits, sizes.width - length, '0');
}

Status AppendInteger(std::string& out, int64_t value, const Specifier& specifier,
                     const Sizes& sizes) {
  const int base = specifier.IsOneOf("di") ? 10 : specifier.conversion == 'o' ? 8 : 16;
  if (base != 10 && value < 0) {
    return QueryError("FORMAT's %{} does not take a negative value: {}", specifier.conversion,
                      value);
  }
  const size_t start = out.size();
  if (base == 10) AppendSign(out, value < 0, specifier);
  if (specifier.alternate && value != 0 && base == 16) out += "0x";
  const size_t digits = out.size();
  if (value != 0 || sizes.precision != 0) {
    char text[24];
    const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
    out.append(text, std::to_chars(text, std::end(text), magnitude, base).ptr);
  }
  const int64_t missing = sizes.precision - static_cast<int64_t>(out.size() - digits);
  if (specifier.grouped) {
    GroupDigits(out, digits, out.size(), base == 10 ? 3 : 4, base == 16 ? ':' : ',');
  }
  if (missing > 0) out.insert(digits, missing, '0');
  if (specifier.alternate && base == 8 && out[digits] != '0') out.insert(digits, 1, '0');
  if (specifier.zeros && sizes.precision < 0) FillWithZeros(out, start, digits, sizes);
  return Ok();
}

// The magnitude of a finite FLOAT64, which rounds to even, or of a decimal, which rounds up at a
// half.
class Magnitude {
 public:
  explicit Magnitude(Cell number) {
    if (number.kind() == TypeKind::kFloat64) {
      binary_ = std::fabs(number.As<double>());
      negative_ = std::signbit(number.As<double>());
      return;
    }
    AppendAsString(digits_, number);
    negative_ = digits_.starts_with('-');
    if (negative_) digits_.erase(0, 1);
    point_ = std::min(digits_.find('.'), digits_.size());
    digits_.erase(point_, 1);
  }

  bool negative() const { return negative_; }

  void AppendFixed(std::string& out, size_t precision) const {
    if (binary_) return AppendBinary(out, std::chars_format::fixed, precision);
    out += Rounded(digits_, point_ + precision);
    if (precision > 0) out.insert(out.size() - precision, 1, '.');
  }

  void AppendScientific(std::string& out, size_t precision) const {
    if (binary_) return AppendBinary(out, std::chars_format::scientific, precision);
    const size_t first = digits_.find_first_not_of('0');
    const bool zero = first == kNotFound;
    std::string digits = Rounded(zero ? "" : string_view(digits_).substr(first), precision + 1);
    const auto exponent =
        zero ? 0 : static_cast<int64_t>(point_ - first - 1 + digits.size() - (precision + 1));
    digits.resize(precision + 1);
    if (precision > 0) digits.insert(1, 1, '.');
    out += tarn::Format("{}e{:+03}", digits, exponent);
  }

 private:
  // The first `count` digits, or one more if rounding carries out of them.
  static std::string Rounded(string_view digits, size_t count) {
    std::string kept(digits);
    kept.resize(count, '0');
    if (count >= digits.size() || digits[count] < '5') return kept;
    while (count > 0 && kept[count - 1] == '9') kept[--count] = '0';
    if (count == 0) return "1" + kept;
    ++kept[count - 1];
    return kept;
  }

  void AppendBinary(std::string& out, std::chars_format notation, size_t precision) const {
    constexpr size_t kLongestWholePart = 312;
    const size_t start = out.size();
    out.resize(start + kLongestWholePart + precision);
    const char* end = std::to_chars(out.data() + start, out.data() + out.size(), *binary_, notation,
                                    static_cast<int>(precision))
                          .ptr;
    out.resize(end - out.data());
  }

  std::optional<double> binary_;
  std::string digits_;
  size_t point_ = 0;
  bool negative_;
};

void AppendGeneral(std::string& out, const Magnitude& magnitude, int64_t precision,
                   bool keep_zeros) {
  const size_t start = out.size();
  magnitude.AppendScientific(out, precision - 1);
  const int64_t exponent = std::strtol(&out[out.rfind('e') + 1], nullptr, 10);
  if (exponent >= -4 && exponent < precision) {
    out.resize(start);
    magnitude.AppendFixed(out, precision - 1 - exponent);
  }
  if (keep_zeros || out.find('.', start) == kNotFound) return;
  const size_t end = std::min(out.find('e', start), out.size());
  size_t kept = out.find_last_not_of('0', end - 1);
  if (out[kept] != '.') ++kept;
  out.erase(kept, end - kept);
}

void AppendFraction(std::string& out, Cell number, const Specifier& specifier, const Sizes& sizes) {
  if (number.kind() == TypeKind::kFloat64 && !std::isfinite(number.As<double>())) {
    AppendSign(out, number.As<double>() < 0, specifier);
    out += std::isnan(number.As<double>()) ? "nan" : "inf";
    return;
  }
  const Magnitude magnitude(number);
  const size_t start = out.size();
  AppendSign(out, magnitude.negative(), specifier);
  const size_t digits = out.size();
  const int64_t precision = sizes.precision < 0 ? 6 : sizes.precision;
  if (specifier.IsOneOf("fF")) {
    magnitude.AppendFixed(out, precision);
  } else if (specifier.IsOneOf("eE")) {
    magnitude.AppendScientific(out, precision);
  } else {
    AppendGeneral(out, magnitude, std::max<int64_t>(precision, 1), specifier.alternate);
  }
  const size_t point = std::min(out.find_first_of(".e", digits), out.size());
  if (specifier.alternate && out[point] != '.') out.insert(point, 1, '.');
  if (specifier.grouped) GroupDigits(out, digits, point, 3, ',');
  if (specifier.zeros) FillWithZeros(out, start, digits, sizes);
}

Status AppendField(std::string& out, Cell value, const Specifier& specifier, const Sizes& sizes) {
  const size_t start = out.size();
  const bool integer = specifier.IsOneOf(kIntegerConversions);
  if (integer || specifier.IsOneOf(kFractionConversions)) {
    if (integer) TARN_CHECK(AppendInteger(out, value.As<int64_t>(), specifier, sizes));
    if (!integer) AppendFraction(out, value, specifier, sizes);
    if (specifier.IsOneOf("XFEG")) {
      for (char& c : std::span(out).subspan(start)) c = AsciiUpper(c);
    }
  } else {
    if (specifier.conversion == 't') AppendPrintable(out, value);
    if (specifier.conversion == 'T') AppendLiteral(out, value);
    if (specifier.conversion == 'P') TARN_CHECK(AppendIndentedJson(out, value.text()));
    if (specifier.IsOneOf("sp")) out += value.text();
    if (sizes.precision >= 0) {
      out.resize(start + CharacterUnits::Forward(string_view(out).substr(start), sizes.precision));
    }
  }
  Pad(out, start, sizes);
  return out.size() > kMaxValueBytes ? ValueTooLarge() : Ok();
}

Result<std::optional<string_view>> Formatted(const Template& format, Rest arguments) {
  TARN_CHECK(format.CheckCount(arguments.size()));
  bool null = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    TARN_CHECK(format.CheckType(i, arguments[i].type()));
    null |= arguments[i].is_null() && AsciiLower(format.arguments[i]) != 't';
  }
  if (null) return std::nullopt;
  std::string& out = RowBuffer();
  size_t next = 0;
  for (const Specifier& specifier : format.specifiers) {
    const int64_t width = specifier.width == kFromArgument ? arguments[next++].As<int64_t>()
                                                           : std::max<int64_t>(specifier.width, 0);
    const int64_t precision = specifier.precision == kFromArgument ? arguments[next++].As<int64_t>()
                                                                   : specifier.precision;
    if (width < -kLargestWidth || std::max(width, precision) > kLargestWidth) return TooWide();
    const Sizes sizes{static_cast<size_t>(std::abs(width)), std::max(precision, kAbsent),
                      specifier.left || width < 0};
    TARN_CHECK(AppendField(out.append(specifier.before), arguments[next++], specifier, sizes));
  }
  return string_view(out.append(format.tail));
}

}  // namespace

Result<Column> Format(const KernelCall& call) { return RowKernel<Formatted>(call); }

Status CheckFormat(string_view format, std::span<const Type> arguments) {
  TARN_TRY(const Template parsed, Template::Prepare(format));
  TARN_CHECK(parsed.CheckCount(arguments.size()));
  for (size_t i = 0; i < arguments.size(); ++i) TARN_CHECK(parsed.CheckType(i, arguments[i]));
  return Ok();
}

}  // namespace tarn::text_kernels
