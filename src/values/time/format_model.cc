#include "values/time/format_model.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <span>
#include <vector>

#include "values/number/decimal.h"
#include "values/scanner.h"
#include "values/time/conversion.h"

namespace tarn {
namespace {

enum class Code : uint8_t {
  kLiteral,
  kSpaces,
  kYear,  // its last `digits` digits
  kYearWithComma,
  kRoundedYear,
  kMonth,
  kMonthName,  // its first `digits` letters
  kDay,
  kDayOfYear,
  kWeekday,
  kWeekdayName,
  kHour12,
  kHour24,
  kMinute,
  kSecond,
  kSecondOfDay,
  kFraction,
  kMeridian,
  kOffsetHour,
  kOffsetMinute,
};

// Bits for what an element stands for.
enum Sets : uint32_t {
  kSetsYear = 1 << 0,
  kSetsMonth = 1 << 1,
  kSetsDay = 1 << 2,
  kSetsHour = 1 << 3,
  kSetsMinute = 1 << 4,
  kSetsSecond = 1 << 5,
  kSetsFraction = 1 << 6,
  kSetsMeridian = 1 << 7,
  kSetsOffsetHour = 1 << 8,
  kSetsOffsetMinute = 1 << 9,
  kSetsDate = kSetsYear | kSetsMonth | kSetsDay,
  kSetsTime = kSetsHour | kSetsMinute | kSetsSecond | kSetsFraction | kSetsMeridian,
};

struct Spelling {
  std::string_view name;
  Code code;
  int digits;
  uint32_t sets;
};

constexpr int kLongestName = 9;

// A name comes before any that it starts with.
constexpr Spelling kSpellings[] = {
    {"Y,YYY", Code::kYearWithComma, 4, kSetsYear},
    {"YYYY", Code::kYear, 4, kSetsYear},
    {"YYY", Code::kYear, 3, kSetsYear},
    {"YY", Code::kYear, 2, kSetsYear},
    {"Y", Code::kYear, 1, kSetsYear},
    {"RRRR", Code::kYear, 4, kSetsYear},
    {"RR", Code::kRoundedYear, 2, kSetsYear},
    {"MM", Code::kMonth, 2, kSetsMonth},
    {"MONTH", Code::kMonthName, kLongestName, kSetsMonth},
    {"MON", Code::kMonthName, 3, kSetsMonth},
    {"DDD", Code::kDayOfYear, 3, kSetsMonth | kSetsDay},
    {"DD", Code::kDay, 2, kSetsDay},
    {"DAY", Code::kWeekdayName, kLongestName, kSetsDay},
    {"DY", Code::kWeekdayName, 3, kSetsDay},
    {"D", Code::kWeekday, 1, kSetsDay},
    {"HH24", Code::kHour24, 2, kSetsHour | kSetsMeridian},
    {"HH12", Code::kHour12, 2, kSetsHour},
    {"HH", Code::kHour12, 2, kSetsHour},
    {"MI", Code::kMinute, 2, kSetsMinute},
    {"SSSSS", Code::kSecondOfDay, 5, kSetsTime & ~kSetsFraction},
    {"SS", Code::kSecond, 2, kSetsSecond},
    {"FF", Code::kFraction, 0, kSetsFraction},
    {"A.M.", Code::kMeridian, 4, kSetsMeridian},
    {"P.M.", Code::kMeridian, 4, kSetsMeridian},
    {"AM", Code::kMeridian, 2, kSetsMeridian},
    {"PM", Code::kMeridian, 2, kSetsMeridian},
    {"TZH", Code::kOffsetHour, 2, kSetsOffsetHour},
    {"TZM", Code::kOffsetMinute, 2, kSetsOffsetMinute},
};

struct Element {
  Code code;
  int digits = 0;
  uint32_t sets = 0;
  std::string text;  // as written, or what a literal stands for

  bool StartsWithDigit() const {
    if (code == Code::kLiteral) return !text.empty() && IsAsciiDigit(text.front());
    return code != Code::kSpaces && code != Code::kMonthName && code != Code::kMeridian &&
           code != Code::kOffsetHour;
  }
};

Result<Element> TakeQuoted(Scanner& in) {
  Element literal{Code::kLiteral};
  while (!in.Take('"')) {
    if (in.Take('\\') && in.peek() != '\\' && in.peek() != '"') {
      return QueryError("Unsupported escape sequence in the quoted text of a format");
    }
    if (in.done()) return QueryError("Cannot find matching \" for quoted literal in the format");
    literal.text += in.peek();
    in.Skip(1);
  }
  return literal;
}

Result<Element> TakeElement(Scanner& in) {
  const std::string_view rest = in.rest();
  if (in.Take('"')) return TakeQuoted(in);
  if (rest.front() == ' ') {
    return Element{.code = Code::kSpaces,
                   .text = std::string(in.TakeWhile([](char c) { return c == ' '; }))};
  }
  if (std::string_view("-./,';:").find(rest.front()) != std::string_view::npos) {
    in.Skip(1);
    return Element{.code = Code::kLiteral, .text = {rest.front()}};
  }
  for (const Spelling& spelling : kSpellings) {
    if (!in.TakeWord(spelling.name)) continue;
    int64_t digits = spelling.digits;
    if (spelling.code == Code::kFraction && (!in.TakeNumber(1, 1, digits) || digits == 0)) break;
    return Element{spelling.code, static_cast<int>(digits), spelling.sets,
                   std::string(rest.substr(0, rest.size() - in.rest().size()))};
  }
  return QueryError("Cannot find matched format element at '{}'", rest);
}

// The first element for a part that `kind` lacks, or nullptr.
const Element* FindMisfit(std::span<const Element> elements, TypeKind kind) {
  uint32_t has = ~uint32_t{0};
  if (kind == TypeKind::kDate) has = kSetsDate;
  if (kind == TypeKind::kTime) has = kSetsTime;
  if (kind == TypeKind::kDatetime) has = kSetsDate | kSetsTime;
  const auto misfit = std::ranges::find_if(elements, [&](auto& e) { return (e.sets & ~has) != 0; });
  return misfit == elements.end() ? nullptr : &*misfit;
}

Status CheckReadable(std::span<const Element> elements) {
  uint32_t seen = 0;
  bool hour12 = false;
  bool meridian = false;
  for (const Element& element : elements) {
    if (element.code == Code::kWeekday || element.code == Code::kWeekdayName) {
      return QueryError("Format element '{}' cannot be used for parsing", ToUpper(element.text));
    }
    if ((seen & element.sets) != 0) {
      return QueryError("Format element '{}' conflicts with an earlier element of the format",
                        ToUpper(element.text));
    }
    seen |= element.sets;
    hour12 |= element.code == Code::kHour12;
    meridian |= element.code == Code::kMeridian;
  }
  if (hour12 != meridian) {
    return QueryError("Format element 'HH' or 'HH12' and a meridian indicator require each other");
  }
  return Ok();
}

int64_t LastDigits(int64_t value, int digits) {
  return value % static_cast<int64_t>(kPowersOfTen[digits]);
}

// `word` is capitalized, and comes out in the letter case of the element.
void AppendInCase(std::string& out, std::string_view word, const Element& element) {
  if (std::islower(element.text[0]) != 0) {
    out += ToLower(word);
  } else if (element.code == Code::kMeridian || std::isupper(element.text[1]) != 0) {
    out += ToUpper(word);
  } else {
    out += word;
  }
}

std::string_view Meridian(const Element& element, bool afternoon) {
  if (element.digits == 2) return afternoon ? "PM" : "AM";
  return afternoon ? "P.M." : "A.M.";
}

void AppendElement(std::string& out, const Element& element, const LocalTime& local) {
  const auto number = [&](int64_t value) { AppendPadded(out, value, element.digits); };
  const int32_t year = local.date.year;
  switch (element.code) {
    case Code::kLiteral:
    case Code::kSpaces:
      out += element.text;
      return;
    case Code::kYear:
    case Code::kRoundedYear:
      return number(element.digits == 4 ? year : LastDigits(year, element.digits));
    case Code::kYearWithComma:
      out += Format("{},{:03}", year / 1000, year % 1000);
      return;
    case Code::kMonth:
      return number(local.date.month);
    case Code::kMonthName:
      return AppendInCase(out, kMonthNames[local.date.month - 1].substr(0, element.digits),
                          element);
    case Code::kDay:
      return number(local.date.day);
    case Code::kDayOfYear:
      return number(DayOfYear(local.days));
    case Code::kWeekday:
      return number(Weekday(local.days) + 1);
    case Code::kWeekdayName: {
      const std::string_view name = kWeekdayNames[Weekday(local.days)].substr(0, element.digits);
      AppendInCase(out, name, element);
      out.append(element.digits - name.size(), ' ');
      return;
    }
    case Code::kHour12:
      return number((local.time.hour + 11) % 12 + 1);
    case Code::kHour24:
      return number(local.time.hour);
    case Code::kMinute:
      return number(local.time.minute);
    case Code::kSecond:
      return number(local.time.second);
    case Code::kSecondOfDay:
      return number(TimeOfDay(local.micros) / kSecond);
    case Code::kFraction:
      return number(
          static_cast<int64_t>(local.time.micros * kPowersOfTen[element.digits] / kSecond));
    case Code::kMeridian:
      return AppendInCase(out, Meridian(element, local.time.hour >= 12), element);
    case Code::kOffsetHour:
      out += local.offset < 0 ? '-' : '+';
      return number(std::abs(local.offset) / kHour);
    case Code::kOffsetMinute:
      return number(std::abs(local.offset) % kHour / kMinute);
  }
}

// Gathers what a text says, an element at a time.
class Reading {
 public:
  Reading(std::string_view text, const CivilDate& today)
      : in_(TrimSpace(text)), year_(today.year), month_(today.month) {}

  // A number may be shorter than its element only where no digit can follow it.
  bool Take(const Element& element, bool delimited) {
    const auto number = [&](int64_t& field, int64_t lowest, int64_t highest) {
      return in_.TakeNumber(delimited ? 1 : element.digits, element.digits, field) &&
             field >= lowest && field <= highest;
    };
    switch (element.code) {
      case Code::kLiteral:
        return in_.rest().starts_with(element.text) && in_.TakeWord(element.text);
      case Code::kSpaces:
        return in_.TakeSpaces();
      case Code::kYear:
      case Code::kRoundedYear:
      case Code::kYearWithComma:
        return TakeYear(element, delimited);
      case Code::kMonth:
        return number(month_, 1, 12);
      case Code::kMonthName:
        for (month_ = 1; month_ <= 12; ++month_) {
          if (in_.TakeWord(kMonthNames[month_ - 1].substr(0, element.digits))) return true;
        }
        return false;
      case Code::kDay:
        return number(day_, 1, 31);
      case Code::kDayOfYear:
        return number(day_of_year_, 1, 366);
      case Code::kHour12:
        if (!number(hour_, 1, 12)) return false;
        hour_ %= 12;
        return true;
      case Code::kHour24:
        return number(hour_, 0, 23);
      case Code::kMinute:
        return number(minute_, 0, 59);
      case Code::kSecond:
        return number(second_, 0, 59);
      case Code::kSecondOfDay:
        return number(second_, 0, kDay / kSecond - 1);
      case Code::kFraction:
        return TakeFraction(element.digits, delimited);
      case Code::kMeridian:
        afternoon_ = in_.TakeWord(Meridian(element, true));
        return afternoon_ || in_.TakeWord(Meridian(element, false));
      case Code::kOffsetHour:
        has_offset_ = true;
        west_ = !in_.Take(' ') && in_.TakeMinus();
        return number(offset_hour_, 0, 14);
      case Code::kOffsetMinute:
        has_offset_ = true;
        return number(offset_minute_, 0, 59);
      default:
        return false;
    }
  }

  bool done() const { return in_.done(); }

  std::optional<int64_t> Finish(TypeKind kind, const Zone& zone) const {
    if (year_ > 10'000 || day_ > DaysInMonth(year_, month_) ||
        day_of_year_ > (IsLeapYear(year_) ? 366 : 365)) {
      return std::nullopt;
    }
    const int64_t days = day_of_year_ > 0 ? DaysFromCivil(year_, 1, 1) + day_of_year_ - 1
                                          : DaysFromCivil(year_, month_, day_);
    const Micros time = MicrosFromCivil(hour_ + (afternoon_ ? 12 : 0), minute_, second_) + micros_;
    const Micros offset = MicrosFromCivil(offset_hour_, offset_minute_, 0) * (west_ ? -1 : 1);
    return FromLocalTime(days * kDay + time, kind, has_offset_ ? Zone::Fixed(offset) : zone);
  }

 private:
  bool TakeYear(const Element& element, bool delimited) {
    int64_t value = 0;
    if (element.code == Code::kYearWithComma) {
      if (!in_.TakeNumber(1, 2, value) || !in_.Take(',') || !in_.TakeNumber(3, 3, year_)) {
        return false;
      }
      year_ += value * 1000;
      return true;
    }
    if (element.digits == 4) return in_.TakeNumber(delimited ? 1 : 4, delimited ? 5 : 4, year_);
    if (!in_.TakeNumber(delimited ? 1 : element.digits, element.digits, value)) return false;
    const int64_t current = LastDigits(year_, element.digits);
    year_ += value - current;
    if (element.code == Code::kRoundedYear) year_ += 100 * (current / 50 - value / 50);
    return true;
  }

  // Digits past the element's own round it.
  bool TakeFraction(int digits, bool delimited) {
    const size_t before = in_.rest().size();
    if (!in_.TakeMicros(digits, micros_)) return false;
    if (!delimited) return before - in_.rest().size() == static_cast<size_t>(digits);
    const std::string_view extra = in_.TakeDigits();
    if (digits <= 6 && !extra.empty() && extra.front() >= '5') {
      micros_ += static_cast<int64_t>(kPowersOfTen[6 - digits]);
    }
    return true;
  }

  Scanner in_;
  int64_t year_;
  int64_t month_;
  int64_t day_ = 1;
  int64_t day_of_year_ = 0;
  int64_t hour_ = 0;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  int64_t micros_ = 0;
  int64_t offset_hour_ = 0;
  int64_t offset_minute_ = 0;
  bool afternoon_ = false;
  bool has_offset_ = false;
  bool west_ = false;
};

}  // namespace

struct TimeFormatModel::Compiled {
  std::vector<Element> elements;
  Status readable;
  CivilDate today;
};

Result<TimeFormatModel> TimeFormatModel::Prepare(std::string_view pattern) {
  constexpr size_t kLongestPattern = 1 << 20;
  if (pattern.size() > kLongestPattern) return QueryError("Format string is too long");
  Compiled compiled{.today = CivilFromDays(DayOf(Clock().Now()))};
  for (Scanner in(pattern); !in.done();) {
    TARN_TRY(Element element, TakeElement(in));
    compiled.elements.push_back(std::move(element));
  }
  compiled.readable = CheckReadable(compiled.elements);
  TimeFormatModel model;
  model.compiled_ = std::make_shared<const Compiled>(std::move(compiled));
  return model;
}

Status TimeFormatModel::CheckParses(TypeKind kind) const {
  TARN_CHECK(compiled_->readable);
  const Element* misfit = FindMisfit(compiled_->elements, kind);
  if (misfit == nullptr) return Ok();
  return QueryError("Format element '{}' is not allowed for output type {}", ToUpper(misfit->text),
                    KindName(kind));
}

Result<int64_t> TimeFormatModel::Parse(std::string_view text, TypeKind kind,
                                       const Zone& zone) const {
  TARN_CHECK(CheckParses(kind));
  std::span<const Element> elements = compiled_->elements;
  if (!elements.empty() && elements.front().code == Code::kSpaces) elements = elements.subspan(1);
  if (!elements.empty() && elements.back().code == Code::kSpaces) {
    elements = elements.first(elements.size() - 1);
  }
  Reading reading(text, compiled_->today);
  for (size_t i = 0; i < elements.size(); ++i) {
    const bool delimited = i + 1 == elements.size() || !elements[i + 1].StartsWithDigit();
    if (!reading.Take(elements[i], delimited)) {
      return QueryError("Failed to parse input string '{}' with format element '{}'", text,
                        elements[i].text);
    }
  }
  if (!reading.done()) return QueryError("Illegal non-space trailing data in string '{}'", text);
  if (const std::optional<int64_t> value = reading.Finish(kind, zone)) return *value;
  return QueryError("The string '{}' is not a valid {}", text, KindName(kind));
}

Result<std::string> TimeFormatModel::Print(int64_t value, TypeKind kind, const Zone& zone) const {
  if (const Element* misfit = FindMisfit(compiled_->elements, kind)) {
    return QueryError("{} does not support '{}'", KindName(kind), ToUpper(misfit->text));
  }
  const LocalTime local(value, kind, zone);
  std::string text;
  for (const Element& element : compiled_->elements) AppendElement(text, element, local);
  return text;
}

}  // namespace tarn
