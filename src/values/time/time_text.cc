#include "values/time/time_text.h"

#include <cstdlib>

#include "values/scanner.h"
#include "values/time/civil.h"

namespace tarn {
namespace {

// Years just outside the range are taken, since a zone may bring a timestamp back into it.
bool TakeDate(Scanner& in, int32_t& days) {
  int64_t year = 0;
  int64_t month = 0;
  int64_t day = 0;
  if (!in.TakeNumber(4, 5, year) || !in.Take('-') || !in.TakeNumber(1, 2, month) || !in.Take('-') ||
      !in.TakeNumber(1, 2, day)) {
    return false;
  }
  if (year > 10'000 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month)) {
    return false;
  }
  days = DaysFromCivil(year, month, day);
  return true;
}

// A leap second reads as the start of the next minute, so the result may be a whole day.
bool TakeTime(Scanner& in, Micros& micros) {
  int64_t hour = 0;
  int64_t minute = 0;
  int64_t second = 0;
  int64_t fraction = 0;
  if (!in.TakeNumber(1, 2, hour) || !in.Take(':') || !in.TakeNumber(1, 2, minute) ||
      !in.Take(':') || !in.TakeNumber(1, 2, second) ||
      (in.Take('.') && !in.TakeMicros(6, fraction))) {
    return false;
  }
  micros = MicrosFromCivil(hour, minute, second) + (second == 60 ? 0 : fraction);
  return hour < 24 && minute < 60 && second <= 60;
}

bool TakeDatetime(Scanner& in, Micros& micros) {
  int32_t days = 0;
  Micros time = 0;
  if (!TakeDate(in, days)) return false;
  const std::string_view rest = in.rest();
  if (rest.size() > 1 && (rest[0] == ' ' || rest[0] == 'T' || rest[0] == 't') &&
      IsAsciiDigit(rest[1])) {
    in.Skip(1);
    if (!TakeTime(in, time)) return false;
  }
  micros = days * kDay + time;
  return true;
}

Error InvalidTimestamp(std::string_view text) {
  return QueryError("Invalid timestamp: '{}'", text);
}

void PutTwoDigits(char* at, int32_t value) {
  at[0] = static_cast<char>('0' + value / 10);
  at[1] = static_cast<char>('0' + value % 10);
}

template <typename T>
std::string Printed(T value, auto append) {
  std::string text;
  append(text, value);
  return text;
}

Result<std::optional<int64_t>> ParseBound(std::string_view text, TypeKind element,
                                          const Zone& zone) {
  if (EqualsIgnoreCase(text, "UNBOUNDED") || EqualsIgnoreCase(text, "NULL")) {
    return std::optional<int64_t>();
  }
  if (element == TypeKind::kDate) {
    TARN_TRY(const Date date, ParseDate(text));
    return date.days;
  }
  if (element == TypeKind::kDatetime) {
    TARN_TRY(const Datetime datetime, ParseDatetime(text));
    return datetime.micros;
  }
  TARN_TRY(const Timestamp timestamp, ParseTimestamp(text, zone));
  return timestamp.micros;
}

void AppendBound(std::string& out, std::optional<int64_t> bound, TypeKind element) {
  if (!bound) {
    out += "UNBOUNDED";
  } else if (element == TypeKind::kDate) {
    AppendDate(out, {static_cast<int32_t>(*bound)});
  } else if (element == TypeKind::kDatetime) {
    AppendDatetime(out, {*bound});
  } else {
    AppendTimestamp(out, {*bound});
  }
}

}  // namespace

Result<Date> ParseDate(std::string_view text) {
  Scanner in(text);
  int32_t days = 0;
  if (!TakeDate(in, days) || !in.done() || !DaysInRange(days)) {
    return QueryError("Invalid date: '{}'", text);
  }
  return Date{days};
}

Result<Time> ParseTime(std::string_view text) {
  Scanner in(text);
  Micros micros = 0;
  if (!TakeTime(in, micros) || !in.done()) return QueryError("Invalid time string \"{}\"", text);
  return Time{micros % kDay};
}

Result<Datetime> ParseDatetime(std::string_view text) {
  Scanner in(text);
  Micros micros = 0;
  if (!TakeDatetime(in, micros) || !in.done() || !MicrosInRange(micros)) {
    return QueryError("Invalid datetime string \"{}\"", text);
  }
  return Datetime{micros};
}

Result<Timestamp> ParseTimestamp(std::string_view text, const Zone& zone) {
  Scanner in(text);
  Micros local = 0;
  if (!TakeDatetime(in, local)) return InvalidTimestamp(text);
  Zone written = zone;
  if (in.rest() == "Z" || in.rest() == "z") {
    written = Zone();
  } else if (!in.done()) {
    if (!in.Take(' ') && in.peek() != '+' && in.peek() != '-') return InvalidTimestamp(text);
    TARN_TRY(written, Zone::Prepare(in.rest()));
  }
  const Micros instant = written.ToInstant(local);
  if (!MicrosInRange(instant)) return InvalidTimestamp(text);
  return Timestamp{instant};
}

void AppendDate(std::string& out, Date value) {
  const CivilDate date = CivilFromDays(value.days);
  if (date.year > 9999) out += '1';  // the last timestamps, seen from the east
  char text[] = "0000-00-00";
  PutTwoDigits(text, date.year / 100 % 100);
  PutTwoDigits(text + 2, date.year % 100);
  PutTwoDigits(text + 5, date.month);
  PutTwoDigits(text + 8, date.day);
  out.append(text, sizeof text - 1);
}

void AppendFraction(std::string& out, Micros fraction) {
  if (fraction == 0) return;
  out += '.';
  if (fraction % kMillisecond == 0) {
    AppendPadded(out, fraction / kMillisecond, 3);
  } else {
    AppendPadded(out, fraction, 6);
  }
}

void AppendTime(std::string& out, Time value) {
  const CivilTime time = CivilFromMicros(value.micros);
  char text[] = "00:00:00";
  PutTwoDigits(text, time.hour);
  PutTwoDigits(text + 3, time.minute);
  PutTwoDigits(text + 6, time.second);
  out.append(text, sizeof text - 1);
  AppendFraction(out, time.micros);
}

void AppendDatetime(std::string& out, Datetime value, char separator) {
  AppendDate(out, {DayOf(value.micros)});
  out += separator;
  AppendTime(out, {TimeOfDay(value.micros)});
}

void AppendTimestamp(std::string& out, Timestamp value, const Zone& zone) {
  const Micros offset = zone.PrintedOffsetAt(value.micros);
  AppendDatetime(out, {value.micros + offset});
  const CivilTime size = CivilFromMicros(std::abs(offset));
  out += offset < 0 ? '-' : '+';
  AppendPadded(out, size.hour, 2);
  if (size.minute == 0) return;
  out += ':';
  AppendPadded(out, size.minute, 2);
}

std::string ToString(Date value) { return Printed(value, AppendDate); }
std::string ToString(Time value) { return Printed(value, AppendTime); }

std::string ToString(Datetime value) {
  return Printed(value, [](std::string& out, Datetime v) { AppendDatetime(out, v); });
}

std::string ToString(Timestamp value) {
  return Printed(value, [](std::string& out, Timestamp v) { AppendTimestamp(out, v); });
}

Result<Range> CheckedRange(std::optional<int64_t> start, std::optional<int64_t> end) {
  if (start && end && *start >= *end) {
    return QueryError("Range start element must be smaller than range end element");
  }
  return Range(start, end);
}

Result<Range> ParseRange(std::string_view text, TypeKind element, const Zone& zone) {
  const size_t comma = text.find(',');
  if (!text.starts_with('[') || !text.ends_with(')') || comma == std::string_view::npos) {
    return QueryError("Failed to parse range: '{}' is not of the form [start, end)", text);
  }
  const std::string_view second = text.substr(comma + 1, text.size() - comma - 2);
  TARN_TRY(const auto start, ParseBound(TrimSpace(text.substr(1, comma - 1)), element, zone));
  TARN_TRY(const auto end, ParseBound(TrimSpace(second), element, zone));
  return CheckedRange(start, end);
}

void AppendRange(std::string& out, Range value, TypeKind element) {
  out += '[';
  AppendBound(out, value.start(), element);
  out += ", ";
  AppendBound(out, value.end(), element);
  out += ')';
}

}  // namespace tarn
