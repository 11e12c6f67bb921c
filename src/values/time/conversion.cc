#include "values/time/conversion.h"

#include "values/time/time_text.h"

namespace tarn {
namespace {

bool IsValidTime(int64_t hour, int64_t minute, int64_t second) {
  return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60;
}

}  // namespace

Error LocalTimeOutOfRange(Timestamp value) {
  return QueryError("Timestamp {} is out of range in the given time zone", ToString(value));
}

Error InstantOutOfRange(Datetime value) {
  return QueryError("Cannot convert Datetime {} to timestamp", ToString(value));
}

Result<Date> DateFromParts(int64_t year, int64_t month, int64_t day) {
  if (!IsValidDate(year, month, day)) {
    return QueryError("Input calculates to invalid date: {:04}-{:02}-{:02}", year, month, day);
  }
  return Date{DaysFromCivil(year, month, day)};
}

Result<Time> TimeFromParts(int64_t hour, int64_t minute, int64_t second) {
  if (!IsValidTime(hour, minute, second)) {
    return QueryError("Input calculates to invalid time: {:02}:{:02}:{:02}", hour, minute, second);
  }
  return Time{MicrosFromCivil(hour, minute, second)};
}

Result<Datetime> DatetimeFromParts(int64_t year, int64_t month, int64_t day, int64_t hour,
                                   int64_t minute, int64_t second) {
  if (!IsValidDate(year, month, day) || !IsValidTime(hour, minute, second)) {
    return QueryError("Input calculates to invalid datetime: {:04}-{:02}-{:02} {:02}:{:02}:{:02}",
                      year, month, day, hour, minute, second);
  }
  return Datetime{DaysFromCivil(year, month, day) * kDay + MicrosFromCivil(hour, minute, second)};
}

LocalTime::LocalTime(int64_t value, TypeKind kind, const Zone& zone)
    : offset(kind == TypeKind::kTimestamp ? zone.PrintedOffsetAt(value) : 0),
      micros(kind == TypeKind::kDate ? value * kDay : value + offset),
      days(DayOf(micros)),
      date(CivilFromDays(days)),
      time(CivilFromMicros(TimeOfDay(micros))) {}

std::optional<int64_t> FromLocalTime(Micros local, TypeKind kind, const Zone& zone) {
  if (kind == TypeKind::kTime) return TimeOfDay(local);
  const Micros micros = kind == TypeKind::kTimestamp ? zone.ToInstant(local) : local;
  if (!MicrosInRange(micros)) return std::nullopt;
  return kind == TypeKind::kDate ? DayOf(micros) : micros;
}

}  // namespace tarn
