#include "values/time/interval.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "values/number/decimal.h"
#include "values/number/number_text.h"
#include "values/scanner.h"
#include "values/time/civil.h"
#include "values/time/time_text.h"

namespace tarn {
namespace {

constexpr int64_t kMaxMonths = 10'000 * 12;
constexpr int64_t kMaxIntervalDays = 10'000 * 366;
constexpr int64_t kDaysPerMonth = 30;

// An interval being added up, which may be out of range for now.
struct Fields {
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;

  // False if intervals have no such part.
  bool Add(Int128 count, DatePart part) {
    switch (part) {
      case DatePart::kYear:
        return Bump(months, count * 12);
      case DatePart::kQuarter:
        return Bump(months, count * 3);
      case DatePart::kMonth:
        return Bump(months, count);
      case DatePart::kWeek:
        return Bump(days, count * 7);
      case DatePart::kDay:
        return Bump(days, count);
      default:
        return MicrosIn(part) != 0 && Bump(micros, count * MicrosIn(part));
    }
  }
  Result<Interval> Checked() const { return CheckedInterval(months, days, micros); }

 private:
  static bool Bump(Int128& field, Int128 by) {
    field += by;
    return true;
  }
};

// Moves whole multiples of `ratio` from `small` to `large`, so that the two agree in sign.
void Carry(Int128& large, Int128& small, int64_t ratio) {
  const Int128 total = large * ratio + small;
  large = total / ratio;
  small = total % ratio;
}

// Takes a count of `part`, with a fraction if that is SECOND, and adds it to `fields`.
bool TakeField(Scanner& in, DatePart part, bool negative, Fields& fields) {
  const int64_t sign = negative ? -1 : 1;
  const std::string_view digits = in.TakeDigits();
  const std::optional<int64_t> count = ParseInteger(digits);
  if (!digits.empty() && !count) return false;
  if (part == DatePart::kSecond && in.Take('.')) {
    int64_t fraction = 0;
    if (!in.TakeMicros(6, fraction)) return false;
    fields.micros += sign * fraction;
  } else if (!count) {
    return false;
  }
  return fields.Add(sign * count.value_or(0), part);
}

struct WrittenField {
  DatePart part;
  char separator;  // before it. A space also starts a group, which has a sign of its own
};

constexpr std::array<WrittenField, 6> kWrittenFields = {{{DatePart::kYear, ' '},
                                                         {DatePart::kMonth, '-'},
                                                         {DatePart::kDay, ' '},
                                                         {DatePart::kHour, ' '},
                                                         {DatePart::kMinute, ':'},
                                                         {DatePart::kSecond, ':'}}};

Error InvalidInterval(std::string_view text) {
  return QueryError("Invalid INTERVAL value '{}'", text);
}

// What follows the P of an ISO 8601 duration.
bool TakeIsoFields(Scanner& in, Fields& fields) {
  bool in_time = false;
  if (in.done()) return false;
  while (!in.done()) {
    if (in.Take('T')) {
      if (std::exchange(in_time, true)) return false;
      continue;
    }
    const bool negative = in.TakeMinus();
    std::string number(
        in.TakeWhile([](char c) { return IsAsciiDigit(c) || c == '.' || c == ','; }));
    std::ranges::replace(number, ',', '.');
    constexpr DatePart kDateParts[] = {DatePart::kYear, DatePart::kMonth, DatePart::kWeek,
                                       DatePart::kDay};
    constexpr DatePart kTimeParts[] = {DatePart::kHour, DatePart::kMinute, DatePart::kSecond};
    const size_t unit = std::string_view(in_time ? "HMS" : "YMWD").find(in.peek());
    if (unit == std::string_view::npos) return false;
    in.Skip(1);
    Scanner count(number);
    const DatePart part = in_time ? kTimeParts[unit] : kDateParts[unit];
    if (!TakeField(count, part, negative, fields) || !count.done()) return false;
  }
  return true;
}

void AppendIsoField(std::string& out, int64_t count, char unit) {
  if (count == 0) return;
  AppendInt64(out, count);
  out += unit;
}

}  // namespace

Result<Interval> CheckedInterval(Int128 months, Int128 days, Int128 micros) {
  const auto out_of_range = [](std::string_view field, Int128 value, int64_t limit) {
    return QueryError("Interval field {} '{}' is out of range {} to {}", field, value, -limit,
                      limit);
  };
  constexpr Micros kMaxIntervalMicros = kMaxIntervalDays * kDay;
  if (Magnitude(months) > kMaxMonths) return out_of_range("months", months, kMaxMonths);
  if (Magnitude(days) > kMaxIntervalDays) return out_of_range("days", days, kMaxIntervalDays);
  if (Magnitude(micros) > kMaxIntervalMicros) {
    return out_of_range("microseconds", micros, kMaxIntervalMicros);
  }
  return Interval{static_cast<int32_t>(months), static_cast<int32_t>(days),
                  static_cast<int64_t>(micros)};
}

Result<Interval> IntervalOf(int64_t count, DatePart part) {
  Fields fields;
  if (!fields.Add(count, part)) {
    return QueryError("Unsupported interval datetime field {}", DatePartName(part));
  }
  return fields.Checked();
}

Result<Interval> DivideIntervalFields(Int128 months, Int128 days, Int128 micros, int64_t divisor) {
  if (divisor == 0) return QueryError("Interval division by zero");
  days += months % divisor * kDaysPerMonth;
  micros += days % divisor * kDay;
  return CheckedInterval(months / divisor, days / divisor, micros / divisor);
}

Result<Interval> MakeInterval(int64_t year, int64_t month, int64_t day, int64_t hour,
                              int64_t minute, int64_t second) {
  return CheckedInterval(
      Int128{year} * 12 + month, day,
      Int128{hour} * kHour + Int128{minute} * kMinute + Int128{second} * kSecond);
}

Result<Interval> Add(Interval a, Interval b) {
  return CheckedInterval(a.months + b.months, a.days + b.days, a.micros + b.micros);
}

Result<Interval> Subtract(Interval a, Interval b) { return Add(a, NegateInterval(b)); }

Interval NegateInterval(Interval value) { return {-value.months, -value.days, -value.micros}; }

Result<Interval> MultiplyInterval(Interval value, int64_t factor) {
  const Int128 wide = factor;
  return CheckedInterval(wide * value.months, wide * value.days, wide * value.micros);
}

Result<Interval> DivideInterval(Interval value, int64_t divisor) {
  return DivideIntervalFields(value.months, value.days, value.micros, divisor);
}

Result<Interval> JustifyHours(Interval value) {
  Fields fields{value.months, value.days, value.micros};
  Carry(fields.days, fields.micros, kDay);
  return fields.Checked();
}

Result<Interval> JustifyDays(Interval value) {
  Fields fields{value.months, value.days, value.micros};
  Carry(fields.months, fields.days, kDaysPerMonth);
  return fields.Checked();
}

Result<Interval> JustifyInterval(Interval value) {
  Fields fields{.micros = value.TotalMicros()};
  Carry(fields.days, fields.micros, kDay);
  Carry(fields.months, fields.days, kDaysPerMonth);
  return fields.Checked();
}

Result<int64_t> ExtractFromInterval(Interval value, DatePart part) {
  switch (part) {
    case DatePart::kYear:
      return value.months / 12;
    case DatePart::kMonth:
      return value.months % 12;
    case DatePart::kDay:
      return value.days;
    case DatePart::kHour:
      return value.micros / kHour;
    case DatePart::kMinute:
      return value.micros % kHour / kMinute;
    case DatePart::kSecond:
      return value.micros % kMinute / kSecond;
    case DatePart::kMillisecond:
      return value.micros % kSecond / kMillisecond;
    case DatePart::kMicrosecond:
      return value.micros % kSecond;
    default:
      return QueryError("EXTRACT from INTERVAL does not support the {} date part",
                        DatePartName(part));
  }
}

Result<Interval> ParseIntervalFields(std::string_view text, DatePart from, DatePart to) {
  Scanner in(text);
  Fields fields;
  bool negative = in.TakeMinus();
  if (!TakeField(in, from, negative, fields)) return InvalidInterval(text);
  if (from != to) {
    const auto* first = std::ranges::find(kWrittenFields, from, &WrittenField::part);
    const auto* last = std::ranges::find(kWrittenFields, to, &WrittenField::part);
    if (first >= last || last == kWrittenFields.end()) {
      return QueryError("Invalid interval datetime fields: {} TO {}", DatePartName(from),
                        DatePartName(to));
    }
    for (const auto* field = first + 1; field <= last; ++field) {
      if (!in.Take(field->separator)) return InvalidInterval(text);
      if (field->separator == ' ') negative = in.TakeMinus();
      if (!TakeField(in, field->part, negative, fields)) return InvalidInterval(text);
    }
  }
  if (!in.done()) return InvalidInterval(text);
  return fields.Checked();
}

Result<Interval> ParseInterval(std::string_view text) {
  if (Scanner in(text); in.Take('P')) {
    Fields fields;
    if (!TakeIsoFields(in, fields)) return InvalidInterval(text);
    return fields.Checked();
  }
  const auto spaces = std::ranges::count(text, ' ');
  const auto colons = std::ranges::count(text, ':');
  const bool has_year = text.substr(0, text.find(' ')).find('-', 1) != std::string_view::npos;
  // The fields that the separators imply, by their places in kWrittenFields.
  constexpr int64_t kHourField = 3;
  const int64_t count = 1 + spaces + colons + (has_year ? 1 : 0);
  const int64_t first = has_year ? 0 : kHourField - spaces;
  const int64_t last = first + count - 1;
  // Without a year, two fields could be several things.
  if ((!has_year && (count < 3 || first < 1)) || last >= std::ssize(kWrittenFields)) {
    return InvalidInterval(text);
  }
  return ParseIntervalFields(text, kWrittenFields[first].part, kWrittenFields[last].part);
}

void AppendInterval(std::string& out, Interval value) {
  const int64_t months = std::abs(value.months);
  const Micros micros = std::abs(value.micros);
  out += Format("{}{}-{} {} {}{}:{}:{}", value.months < 0 ? "-" : "", months / 12, months % 12,
                value.days, value.micros < 0 ? "-" : "", micros / kHour, micros % kHour / kMinute,
                micros % kMinute / kSecond);
  AppendFraction(out, micros % kSecond);
}

void AppendIsoInterval(std::string& out, Interval value) {
  out += value.months == 0 && value.days == 0 && value.micros == 0 ? "P0Y" : "P";
  AppendIsoField(out, value.months / 12, 'Y');
  AppendIsoField(out, value.months % 12, 'M');
  AppendIsoField(out, value.days, 'D');
  if (value.micros == 0) return;
  out += 'T';
  AppendIsoField(out, value.micros / kHour, 'H');
  AppendIsoField(out, value.micros % kHour / kMinute, 'M');
  if (value.micros % kMinute == 0) return;
  AppendDecimal(out, Numeric{Int128{value.micros % kMinute} * (kNumericOne / kSecond)});
  out += 'S';
}

std::string ToString(Interval value) {
  std::string text;
  AppendInterval(text, value);
  return text;
}

}  // namespace tarn
