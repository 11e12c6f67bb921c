// Compiling and printing percent patterns. pattern_parse.cc reads by them.
#include "values/time/pattern.h"

#include <cstdlib>

#include "values/number/number_text.h"
#include "values/row_kernel.h"
#include "values/scanner.h"
#include "values/time/conversion.h"
#include "values/time/kernels.h"

namespace tarn {
namespace {

using Element = TimePattern::Element;

constexpr uint8_t Bit(TypeKind kind) {
  return 1 << (static_cast<int>(kind) - static_cast<int>(TypeKind::kDate));
}

constexpr uint8_t kWithBoth = Bit(TypeKind::kDatetime) | Bit(TypeKind::kTimestamp);
constexpr uint8_t kWithDate = kWithBoth | Bit(TypeKind::kDate);
constexpr uint8_t kWithTime = kWithBoth | Bit(TypeKind::kTime);
constexpr uint8_t kEveryKind = kWithDate | kWithTime;

// None if `code` is not an element.
uint8_t KindsWith(char code) {
  const auto in = [&](std::string_view codes) { return codes.find(code) != codes.npos; };
  if (in("AaBbCDdeFGghJjmQUuVWwxYy")) return kWithDate;
  if (in("HIklMPpRrSsTX")) return kWithTime;
  if (in("Zz")) return Bit(TypeKind::kTimestamp);
  if (in("nt%")) return kEveryKind;
  return code == 'c' ? kWithBoth : 0;
}

std::string_view Expansion(char code) {
  switch (code) {
    case 'c':
      return "%a %b %e %H:%M:%S %Y";
    case 'D':
    case 'x':
      return "%m/%d/%y";
    case 'F':
      return "%Y-%m-%d";
    case 'R':
      return "%H:%M";
    case 'r':
      return "%I:%M:%S %p";
    case 'T':
    case 'X':
      return "%H:%M:%S";
    default:
      return {};
  }
}

// Takes what follows a percent sign. Gives literal text if that is no element.
Element TakeElement(Scanner& in) {
  Element element;
  if (std::string_view("-_0^").find(in.peek()) != std::string_view::npos) {
    element.flag = in.peek();
    in.Skip(1);
  }
  element.extended = !in.Take('O') && in.Take('E');
  int64_t digits = 0;
  const bool counted = element.extended && (in.Take('*') ? (digits = TimePattern::kAllDigits) != 0
                                                         : in.TakeNumber(1, 3, digits));
  element.digits = static_cast<int>(digits);
  const char code = in.peek();
  element.kinds = KindsWith(code);
  if (element.kinds == 0 || (counted && code != 'S' && (code != 'Y' || digits != 4))) {
    return {.kinds = kEveryKind};
  }
  in.Skip(1);
  element.code = code;
  return element;
}

void AppendOffset(std::string& out, const Element& element, Micros offset) {
  if (element.code == 'Z') out += "UTC";
  if (element.code == 'Z' && offset == 0) return;
  const CivilTime size = CivilFromMicros(std::abs(offset));
  const bool hours_only = element.code == 'Z' && size.minute == 0;
  out += offset < 0 ? '-' : '+';
  AppendPadded(out, size.hour, hours_only ? 1 : 2);
  if (element.extended) out += ':';
  if (!hours_only) AppendPadded(out, size.minute, 2);
}

void AppendFractionDigits(std::string& out, int32_t micros, int digits) {
  if (digits == 0 || (digits == TimePattern::kAllDigits && micros == 0)) return;
  out += '.';
  const size_t start = out.size();
  AppendPadded(out, micros, 6);
  out.resize(digits > 0 ? start + digits : out.find_last_not_of('0') + 1, '0');
}

void AppendElement(std::string& out, const Element& element, const LocalTime& local) {
  const auto number = [&](int64_t value, int width, char fill = '0') {
    if (element.flag == '_') fill = ' ';
    if (element.flag == '0') fill = '0';
    AppendPadded(out, value, element.flag == '-' ? 1 : width, fill);
  };
  const auto word = [&](std::string_view text) {
    if (element.flag == '^') {
      out += ToUpper(text);
    } else {
      out += text;
    }
  };
  const auto& [year, month, day] = local.date;
  const int32_t hour = local.time.hour;
  switch (element.code) {
    case 'A':
      return word(kWeekdayNames[Weekday(local.days)]);
    case 'a':
      return word(kWeekdayNames[Weekday(local.days)].substr(0, 3));
    case 'B':
      return word(kMonthNames[month - 1]);
    case 'b':
    case 'h':
      return word(kMonthNames[month - 1].substr(0, 3));
    case 'C':
      return number(year / 100, 2);
    case 'd':
      return number(day, 2);
    case 'e':
      return number(day, 2, ' ');
    case 'G':
      return number(IsoYear(local.days), 1);
    case 'g':
      return number(IsoYear(local.days) % 100, 2);
    case 'H':
      return number(hour, 2);
    case 'I':
      return number((hour + 11) % 12 + 1, 2);
    case 'J':
      return number(local.days - StartOfIsoYear(IsoYear(local.days)) + 1, 3);
    case 'j':
      return number(DayOfYear(local.days), 3);
    case 'k':
      return number(hour, 2, ' ');
    case 'l':
      return number((hour + 11) % 12 + 1, 2, ' ');
    case 'M':
      return number(local.time.minute, 2);
    case 'm':
      return number(month, 2);
    case 'n':
      return word("\n");
    case 'P':
      return word(hour < 12 ? "am" : "pm");
    case 'p':
      return word(hour < 12 ? "AM" : "PM");
    case 'Q':
      return number((month + 2) / 3, 1);
    case 'S':
      number(local.time.second, 2);
      return AppendFractionDigits(out, local.time.micros, element.digits);
    case 's':
      return AppendInt64(out, FloorDiv(local.micros - local.offset, kSecond));
    case 't':
      return word("\t");
    case 'U':
      return number(WeekOfYear(local.days, 0), 2);
    case 'u':
      return number(Weekday(local.days - 1) + 1, 1);
    case 'V':
      return number(IsoWeek(local.days), 2);
    case 'W':
      return number(WeekOfYear(local.days, 1), 2);
    case 'w':
      return number(Weekday(local.days), 1);
    case 'Y':
      return number(year, element.digits);
    case 'y':
      return number(year % 100, 2);
    case 'Z':
    case 'z':
      return AppendOffset(out, element, local.offset);
    default:
      return word("%");
  }
}

Status PrintIn(ColumnBuilder& out, const TimePattern& pattern, Cell value, const Zone& zone) {
  thread_local std::string text;
  text.clear();
  pattern.Print(text, value.integer(), value.kind(), zone);
  return row_kernel::Write(out, text);
}

Status PrintCivil(ColumnBuilder& out, const TimePattern& pattern, Cell value) {
  return PrintIn(out, pattern, value, Zone());
}

}  // namespace

Result<TimePattern> TimePattern::Prepare(std::string_view pattern) {
  constexpr size_t kLongestPattern = 1 << 16;
  if (pattern.size() > kLongestPattern) return QueryError("Format string is too long");
  TimePattern compiled;
  compiled.Compile(pattern);
  return compiled;
}

void TimePattern::Compile(std::string_view pattern) {
  for (Scanner in(pattern); !in.done();) {
    const std::string_view rest = in.rest();
    Element element{.kinds = kEveryKind};
    if (in.Take('%')) {
      element = TakeElement(in);
    } else {
      in.TakeWhile([](char c) { return c != '%'; });
    }
    element.written = rest.substr(0, rest.size() - in.rest().size());
    if (element.code == '\0') element.literal = element.written;

    const std::string_view expansion = Expansion(element.code);
    if (expansion.empty()) {
      elements_.push_back(std::move(element));
      continue;
    }
    const size_t first = elements_.size();
    Compile(expansion);
    for (size_t i = first; i < elements_.size(); ++i) {
      elements_[i].kinds = element.kinds;
      elements_[i].written = i == first ? element.written : "";
    }
  }
}

bool TimePattern::Suits(const Element& element, TypeKind kind) {
  return (element.kinds & Bit(kind)) != 0;
}

void TimePattern::Print(std::string& out, int64_t value, TypeKind kind, const Zone& zone) const {
  const LocalTime local(value, kind, zone);
  for (const Element& element : elements_) {
    if (!Suits(element, kind)) {
      out += element.written;
    } else if (element.code == '\0') {
      out += element.literal;
    } else {
      AppendElement(out, element, local);
    }
  }
}

Result<Column> time_kernels::Format(const KernelCall& call) {
  return call.arguments.size() == 3 ? RowKernel<PrintIn>(call) : RowKernel<PrintCivil>(call);
}

}  // namespace tarn
