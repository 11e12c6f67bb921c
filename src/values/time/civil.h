// The proleptic Gregorian calendar, and the ranges of the date and time types.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "values/date_part.h"
#include "values/physical.h"

namespace tarn {

inline constexpr int32_t kMinDays = -719'162;   // 0001-01-01
inline constexpr int32_t kMaxDays = 2'932'896;  // 9999-12-31
// Of DATETIME and TIMESTAMP.
inline constexpr Micros kMinMicros = kMinDays * kDay;
inline constexpr Micros kMaxMicros = (kMaxDays + 1) * kDay - 1;

constexpr bool DaysInRange(int64_t days) { return days >= kMinDays && days <= kMaxDays; }
constexpr bool MicrosInRange(Micros micros) { return micros >= kMinMicros && micros <= kMaxMicros; }

// The length of a part from MICROSECOND to DAY, or 0 for any other.
constexpr Micros MicrosIn(DatePart part) {
  switch (part) {
    case DatePart::kMicrosecond:
      return 1;
    case DatePart::kMillisecond:
      return kMillisecond;
    case DatePart::kSecond:
      return kSecond;
    case DatePart::kMinute:
      return kMinute;
    case DatePart::kHour:
      return kHour;
    case DatePart::kDay:
      return kDay;
    default:
      return 0;
  }
}

// These round toward minus infinity. They require divisor > 0.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  const int64_t sign = value >> 63;
  return sign ^
         static_cast<int64_t>(static_cast<uint64_t>(value ^ sign) / static_cast<uint64_t>(divisor));
}
constexpr int64_t FloorMod(int64_t value, int64_t divisor) {
  const int64_t remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

// The day that holds a DATETIME, or a TIMESTAMP in UTC, and the time since that day began.
constexpr int32_t DayOf(Micros micros) { return static_cast<int32_t>(FloorDiv(micros, kDay)); }
constexpr Micros TimeOfDay(Micros micros) { return micros - DayOf(micros) * kDay; }

struct CivilDate {
  int32_t year;
  int32_t month;  // 1 to 12
  int32_t day;    // 1 to 31
};

struct CivilTime {
  int32_t hour;
  int32_t minute;
  int32_t second;
  int32_t micros;
};

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
inline constexpr std::string_view kWeekdayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                     "Thursday", "Friday", "Saturday"};

constexpr bool IsLeapYear(int64_t year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

constexpr int32_t DaysInMonth(int64_t year, int64_t month) {
  if (month == 2) return IsLeapYear(year) ? 29 : 28;
  return static_cast<int32_t>(30 + ((month + month / 8) & 1));
}

constexpr bool IsValidDate(int64_t year, int64_t month, int64_t day) {
  return year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 &&
         day <= DaysInMonth(year, month);
}

// The two conversions count years from March, so that a leap day ends the year, and from a whole
// number of 400-year cycles ago, so that all is unsigned (Neri and Schneider's method). They hold
// for the years -30,000 to 30,000.
inline constexpr uint32_t kCalendarYearShift = 400 * 82;
inline constexpr uint32_t kCalendarDayShift = 719'468 + 146'097 * 82;

constexpr int32_t DaysFromCivil(int32_t year, int32_t month, int32_t day) {
  const uint32_t early = month <= 2 ? 1 : 0;
  const uint32_t years = year + kCalendarYearShift - early;
  const uint32_t centuries = years / 100;
  const uint32_t before_year = 1461 * years / 4 - centuries + centuries / 4;
  const uint32_t before_month = (979 * (month + 12 * early) - 2919) / 32;
  return static_cast<int32_t>(before_year + before_month + day - 1 - kCalendarDayShift);
}

[[gnu::always_inline]] constexpr CivilDate CivilFromDays(int32_t days) {
  const uint32_t quarters = 4 * (days + kCalendarDayShift) + 3;
  const uint64_t in_century = uint64_t{2'939'745} * (quarters % 146'097 | 3);
  const uint32_t years = quarters / 146'097 * 100 + static_cast<uint32_t>(in_century >> 32);
  const uint32_t in_year = static_cast<uint32_t>(in_century) / 2'939'745 / 4;
  const uint32_t month_and_day = 2141 * in_year + 197'913;
  const uint32_t early = in_year >= 306 ? 1 : 0;
  return {static_cast<int32_t>(years - kCalendarYearShift + early),
          static_cast<int32_t>((month_and_day >> 16) - 12 * early),
          static_cast<int32_t>((month_and_day & 0xFFFF) / 2141 + 1)};
}

constexpr Micros MicrosFromCivil(int64_t hour, int64_t minute, int64_t second) {
  return hour * kHour + minute * kMinute + second * kSecond;
}

// Requires 0 <= time_of_day < kDay.
constexpr CivilTime CivilFromMicros(Micros time_of_day) {
  const auto seconds = static_cast<int32_t>(time_of_day / kSecond);
  return {seconds / 3600, seconds / 60 % 60, seconds % 60,
          static_cast<int32_t>(time_of_day % kSecond)};
}

// 0 for Sunday to 6 for Saturday.
constexpr int32_t Weekday(int32_t days) {
  return static_cast<int32_t>(static_cast<uint32_t>(days + 4 + 7 * 2'000'000) % 7);
}

// The last day, at or before `days`, that is a `first_weekday`.
constexpr int32_t StartOfWeek(int32_t days, int32_t first_weekday) {
  return days - Weekday(days - first_weekday);
}

// From 1.
constexpr int32_t DayOfYear(int32_t days) {
  return days - DaysFromCivil(CivilFromDays(days).year, 1, 1) + 1;
}

// Days before the year's first `first_weekday` are in week 0.
constexpr int32_t WeekOfYear(int32_t days, int32_t first_weekday) {
  return (DayOfYear(days) + 6 - Weekday(days - first_weekday)) / 7;
}

// An ISO week starts on Monday and belongs to the year of its Thursday.
constexpr int32_t IsoYear(int32_t days) { return CivilFromDays(StartOfWeek(days, 1) + 3).year; }
constexpr int32_t IsoWeek(int32_t days) { return (DayOfYear(StartOfWeek(days, 1) + 3) + 6) / 7; }
constexpr int32_t StartOfIsoYear(int32_t year) { return StartOfWeek(DaysFromCivil(year, 1, 4), 1); }

}  // namespace tarn
