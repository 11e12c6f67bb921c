// Between DATE, TIME, DATETIME and TIMESTAMP, and from their parts. A result out of its type's
// range is an `invalidQuery` error.
#pragma once

#include "base/result.h"
#include "values/time/civil.h"
#include "values/time/zone.h"

namespace tarn {

inline Date DateOfDatetime(Datetime value) { return {DayOf(value.micros)}; }
inline Time TimeOfDatetime(Datetime value) { return {TimeOfDay(value.micros)}; }
inline Datetime DatetimeOfDate(Date value) { return {value.days * kDay}; }
inline Datetime DatetimeOfDateAndTime(Date date, Time time) {
  return {date.days * kDay + time.micros};
}

[[gnu::cold]] Error LocalTimeOutOfRange(Timestamp value);
[[gnu::cold]] Error InstantOutOfRange(Datetime value);

inline Result<Datetime> DatetimeIn(Timestamp value, const Zone& zone) {
  const Micros local = zone.ToLocal(value.micros);
  if (!MicrosInRange(local)) return LocalTimeOutOfRange(value);
  return Datetime{local};
}
inline Result<Date> DateIn(Timestamp value, const Zone& zone) {
  const Micros local = zone.ToLocal(value.micros);
  if (!MicrosInRange(local)) return LocalTimeOutOfRange(value);
  return Date{DayOf(local)};
}
inline Time TimeIn(Timestamp value, const Zone& zone) {
  return {TimeOfDay(zone.ToLocal(value.micros))};
}
inline Result<Timestamp> TimestampOfDatetime(Datetime value, const Zone& zone) {
  const Micros instant = zone.ToInstant(value.micros);
  if (!MicrosInRange(instant)) return InstantOutOfRange(value);
  return Timestamp{instant};
}
inline Result<Timestamp> TimestampOfDate(Date value, const Zone& zone) {
  return TimestampOfDatetime(DatetimeOfDate(value), zone);
}

Result<Date> DateFromParts(int64_t year, int64_t month, int64_t day);
Result<Time> TimeFromParts(int64_t hour, int64_t minute, int64_t second);
Result<Datetime> DatetimeFromParts(int64_t year, int64_t month, int64_t day, int64_t hour,
                                   int64_t minute, int64_t second);

// Counts since the Unix epoch, in days or in units of `kUnit` microseconds.
inline int64_t UnixDate(Date value) { return value.days; }
inline Result<Date> DateFromUnix(int64_t days) {
  if (!DaysInRange(days)) return QueryError("DATE value is out of allowed range: {}", days);
  return Date{static_cast<int32_t>(days)};
}
template <Micros kUnit>
int64_t UnixTime(Timestamp value) {
  return FloorDiv(value.micros, kUnit);
}
template <Micros kUnit>
Result<Timestamp> TimestampFromUnix(int64_t count) {
  if (count < kMinMicros / kUnit || count > kMaxMicros / kUnit) {
    return QueryError("TIMESTAMP value is out of allowed range: {}", count);
  }
  return Timestamp{count * kUnit};
}

// A DATE, TIME, DATETIME or TIMESTAMP, given in its own unit, as a clock in `zone` shows it. A
// TIME falls on 1970-01-01, and only a TIMESTAMP has an offset.
struct LocalTime {
  LocalTime(int64_t value, TypeKind kind, const Zone& zone);

  Micros offset;
  Micros micros;
  int32_t days;
  CivilDate date;
  CivilTime time;
};

// The other way: the `kind` value that a clock in `zone` shows as `local`, if there is one.
std::optional<int64_t> FromLocalTime(Micros local, TypeKind kind, const Zone& zone);

}  // namespace tarn
