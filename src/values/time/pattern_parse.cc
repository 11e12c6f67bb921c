// Reading dates and times by percent patterns.
#include <span>

#include "values/row_kernel.h"
#include "values/scanner.h"
#include "values/time/conversion.h"
#include "values/time/kernels.h"
#include "values/time/pattern.h"

namespace tarn {
namespace {

using Element = TimePattern::Element;

// Gathers what a text says, an element at a time. A later element overrides an earlier one.
class Reading {
 public:
  Reading(std::string_view text, const Zone& zone) : in_(TrimSpace(text)), zone_(zone) {}

  bool done() const { return in_.done(); }

  // Spaces in the pattern match any number of spaces, or none.
  bool TakeLiteral(std::string_view literal) {
    for (const char c : literal) {
      if (IsAsciiSpace(c)) {
        in_.TakeSpaces();
      } else if (!in_.Take(c)) {
        return false;
      }
    }
    return true;
  }

  // `before_element` is true if another element follows with nothing between.
  bool Take(const Element& element, bool before_element) {
    switch (element.code) {
      case 'n':
      case 't':
        return TakeLiteral(" ");
      case '%':
        return in_.Take('%');
      case 'Y':
        century_ = year_of_century_ = kUnset;
        gregorian_ = true;
        if (element.digits == 4) return in_.TakeNumber(4, 4, year_);
        return Number(before_element ? 4 : 5, 0, 10'000, year_);
      case 'C':
        gregorian_ = true;
        return Number(2, 0, 99, century_);
      case 'y':
        gregorian_ = true;
        return Number(2, 0, 99, year_of_century_);
      case 'G':
        return Number(18, 0, 10'000, iso_year_);
      case 'g':
        if (!Number(2, 0, 99, iso_year_)) return false;
        iso_year_ = NearYear(iso_year_);
        return true;
      case 'A':
      case 'a':
        return Name(kWeekdayNames, weekday_);
      case 'u':
        return Number(1, 1, 7, weekday_);
      case 'w':
        return Number(1, 0, 6, weekday_);
      default:
        return TakeDay(element.code) || TakeTime(element);
    }
  }

  std::optional<int64_t> Finish(TypeKind kind) const {
    if (epoch_seconds_) return FromLocalTime(*epoch_seconds_ * kSecond, kind, Zone());
    const std::optional<int64_t> days = Day();
    if (!days) return std::nullopt;
    const int64_t hour = twelve_hour_ ? hour_ % 12 + (afternoon_ ? 12 : 0) : hour_;
    const Micros time = MicrosFromCivil(hour, minute_, second_) + (second_ == 60 ? 0 : micros_);
    return FromLocalTime(*days * kDay + time, kind, zone_);
  }

 private:
  static constexpr int64_t kUnset = -1;

  static int64_t NearYear(int64_t two_digits) {
    return two_digits + (two_digits < 69 ? 2000 : 1900);
  }

  bool Number(int most_digits, int64_t lowest, int64_t highest, int64_t& field) {
    return in_.TakeNumber(1, most_digits, field) && field >= lowest && field <= highest;
  }

  // A name in full or cut to three letters. Gives its place from 0.
  bool Name(std::span<const std::string_view> names, int64_t& place) {
    for (place = 0; place < std::ssize(names); ++place) {
      if (in_.TakeWord(names[place]) || in_.TakeWord(names[place].substr(0, 3))) return true;
    }
    return false;
  }

  // The elements that place a day within its year.
  bool TakeDay(char code) {
    const auto by = [&](char method) {
      gregorian_ = true;
      method_ = method;
      return true;
    };
    switch (code) {
      case 'm':
        return by('d') && Number(2, 1, 12, month_);
      case 'B':
      case 'b':
      case 'h':
        if (!Name(kMonthNames, month_)) return false;
        ++month_;
        return by('d');
      case 'Q':
        if (!Number(1, 1, 4, month_)) return false;
        month_ = month_ * 3 - 2;
        day_ = 1;
        return by('d');
      case 'e':
        in_.Take(' ');
        [[fallthrough]];
      case 'd':
        return by('d') && Number(2, 1, 31, day_);
      case 'j':
        return by('j') && Number(3, 1, 366, ordinal_);
      case 'U':
      case 'W':
        return by(code) && Number(2, 0, 53, ordinal_);
      case 'J':
        iso_method_ = code;
        return Number(3, 1, 371, iso_ordinal_);
      case 'V':
        iso_method_ = code;
        return Number(2, 1, 53, iso_ordinal_);
      default:
        return false;
    }
  }

  bool TakeTime(const Element& element) {
    switch (element.code) {
      case 'k':
        in_.Take(' ');
        [[fallthrough]];
      case 'H':
        twelve_hour_ = false;
        return Number(2, 0, 23, hour_);
      case 'l':
        in_.Take(' ');
        [[fallthrough]];
      case 'I':
        twelve_hour_ = true;
        return Number(2, 1, 12, hour_);
      case 'p':
        afternoon_ = in_.TakeWord("PM");
        return afternoon_ || in_.TakeWord("AM");
      case 'M':
        return Number(2, 0, 59, minute_);
      case 'S':
        micros_ = 0;
        if (!Number(2, 0, 60, second_)) return false;
        return element.digits == 0 || !in_.Take('.') ||
               in_.TakeMicros(element.digits > 0 ? element.digits : INT32_MAX, micros_);
      case 's':
        return TakeEpochSeconds();
      case 'z':
        return TakeOffset(element.extended);
      case 'Z':
        return TakeZoneName();
      default:
        return false;
    }
  }

  bool TakeEpochSeconds() {
    const bool negative = in_.Take('-');
    int64_t seconds = 0;
    if (!Number(18, 0, kMaxMicros / kSecond, seconds)) return false;
    epoch_seconds_ = negative ? -seconds : seconds;
    return true;
  }

  bool TakeOffset(bool with_colon) {
    zone_ = Zone();
    if (in_.TakeWord("Z")) return true;
    const bool negative = in_.Take('-');
    int64_t hours = 0;
    int64_t minutes = 0;
    if ((!negative && !in_.Take('+')) || !Number(2, 0, 14, hours)) return false;
    const bool has_minutes = (with_colon && in_.Take(':')) || IsAsciiDigit(in_.peek());
    if (has_minutes && !Number(2, 0, 59, minutes)) return false;
    zone_ = Zone::Fixed(MicrosFromCivil(hours, minutes, 0) * (negative ? -1 : 1));
    return true;
  }

  bool TakeZoneName() {
    const Result<Zone> named =
        Zone::Prepare(in_.TakeWhile([](char c) { return !IsAsciiSpace(c); }));
    if (named.ok()) zone_ = *named;
    return named.ok();
  }

  int64_t Year() const {
    if (century_ != kUnset) return century_ * 100 + std::max<int64_t>(year_of_century_, 0);
    return year_of_century_ != kUnset ? NearYear(year_of_century_) : year_;
  }

  // How far the weekday is into a week that starts on `first`.
  int64_t DaysIntoWeek(int64_t first) const {
    return weekday_ == kUnset ? 0 : (weekday_ - first + 7) % 7;
  }

  std::optional<int64_t> Day() const {
    if (!gregorian_ && iso_year_ != kUnset) {
      const int64_t days =
          StartOfIsoYear(iso_year_) +
          (iso_method_ == 'V' ? (iso_ordinal_ - 1) * 7 + DaysIntoWeek(1) : iso_ordinal_ - 1);
      return IsoYear(days) == iso_year_ ? std::optional(days) : std::nullopt;
    }
    const int64_t year = Year();
    if (method_ == 'd') {
      if (day_ > DaysInMonth(year, month_)) return std::nullopt;
      return DaysFromCivil(year, month_, day_);
    }
    const int32_t new_year = DaysFromCivil(year, 1, 1);
    const int32_t first_weekday = method_ == 'W' ? 1 : 0;
    const int64_t days = method_ == 'j' ? new_year + ordinal_ - 1
                                        : StartOfWeek(new_year + 6, first_weekday) +
                                              (ordinal_ - 1) * 7 + DaysIntoWeek(first_weekday);
    // Week 0 starts in the year before.
    return CivilFromDays(days).year <= year ? std::optional(days) : std::nullopt;
  }

  Scanner in_;
  Zone zone_;
  std::optional<int64_t> epoch_seconds_;
  int64_t year_ = 1970;
  int64_t century_ = kUnset;
  int64_t year_of_century_ = kUnset;
  int64_t month_ = 1;
  int64_t day_ = 1;
  int64_t ordinal_ = 1;  // a day or a week of the year
  int64_t weekday_ = kUnset;
  int64_t iso_year_ = kUnset;
  int64_t iso_ordinal_ = 1;
  int64_t hour_ = 0;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  int64_t micros_ = 0;
  char method_ = 'd';  // the element that says which day it is: d, j, U or W
  char iso_method_ = 'J';
  bool gregorian_ = false;  // any such element makes the ISO ones count for nothing
  bool twelve_hour_ = false;
  bool afternoon_ = false;
};

Status ReadIn(ColumnBuilder& out, const TimePattern& pattern, std::string_view text,
              const Zone& zone) {
  TARN_TRY(const int64_t value, pattern.Parse(text, out.type().kind(), zone));
  out.AppendInteger(value);
  return Ok();
}

Status ReadCivil(ColumnBuilder& out, const TimePattern& pattern, std::string_view text) {
  return ReadIn(out, pattern, text, Zone());
}

}  // namespace

Result<int64_t> TimePattern::Parse(std::string_view text, TypeKind kind, const Zone& zone) const {
  const auto mismatch = [&] { return QueryError("Failed to parse input string \"{}\"", text); };
  Reading reading(text, zone);
  for (size_t i = 0; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    if (!Suits(element, kind)) {
      return QueryError("Invalid format: {} is not allowed for the {} type.", element.written,
                        KindName(kind));
    }
    const bool before_element = i + 1 < elements_.size() && elements_[i + 1].code != '\0';
    const bool taken = element.code == '\0' ? reading.TakeLiteral(element.literal)
                                            : reading.Take(element, before_element);
    if (!taken) return mismatch();
  }
  if (!reading.done()) return mismatch();
  if (const std::optional<int64_t> value = reading.Finish(kind)) return *value;
  return QueryError("Invalid result from parsing function: \"{}\" is out of range", text);
}

Result<Column> time_kernels::Parse(const KernelCall& call) {
  return call.arguments.size() == 3 ? RowKernel<ReadIn>(call) : RowKernel<ReadCivil>(call);
}

}  // namespace tarn
