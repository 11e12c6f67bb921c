// Date parts of day numbers and of local times in microseconds: reading, truncating, counting and
// adding them. Each function requires a part that its SQL functions take.
#pragma once

#include <algorithm>
#include <optional>

#include "values/date_part.h"
#include "values/time/civil.h"

namespace tarn {

constexpr bool IsTimePart(DatePart part) { return part < DatePart::kDay; }

// The weekday that a kind of week starts on.
constexpr int32_t FirstWeekday(DatePart week) {
  return week == DatePart::kIsoWeek
             ? 1
             : static_cast<int32_t>(week) - static_cast<int32_t>(DatePart::kWeek);
}

// Calls `use` with the length of a part up to DAY as a constant, so that dividing by it is cheap.
template <typename Use>
[[gnu::always_inline]] inline int64_t WithUnit(DatePart part, Use use) {
  switch (part) {
    case DatePart::kDay:
      return use(kDay);
    case DatePart::kHour:
      return use(kHour);
    case DatePart::kMinute:
      return use(kMinute);
    case DatePart::kSecond:
      return use(kSecond);
    case DatePart::kMillisecond:
      return use(kMillisecond);
    default:
      return use(1);
  }
}

[[gnu::always_inline]] inline int64_t ExtractFromDay(int32_t days, DatePart part) {
  switch (part) {
    case DatePart::kYear:
      return CivilFromDays(days).year;
    case DatePart::kQuarter:
      return (CivilFromDays(days).month + 2) / 3;
    case DatePart::kMonth:
      return CivilFromDays(days).month;
    case DatePart::kDay:
      return CivilFromDays(days).day;
    case DatePart::kDayOfWeek:
      return Weekday(days) + 1;
    case DatePart::kDayOfYear:
      return DayOfYear(days);
    case DatePart::kIsoWeek:
      return IsoWeek(days);
    case DatePart::kIsoYear:
      return IsoYear(days);
    default:
      return WeekOfYear(days, FirstWeekday(part));
  }
}

[[gnu::always_inline]] inline int64_t ExtractFromLocal(Micros local, DatePart part) {
  if (!IsTimePart(part)) return ExtractFromDay(DayOf(local), part);
  const auto time = static_cast<uint64_t>(TimeOfDay(local));
  switch (part) {
    case DatePart::kHour:
      return static_cast<int64_t>(time / kHour);
    case DatePart::kMinute:
      return static_cast<int64_t>(time / kMinute % 60);
    case DatePart::kSecond:
      return static_cast<int64_t>(time / kSecond % 60);
    case DatePart::kMillisecond:
      return static_cast<int64_t>(time / kMillisecond % 1000);
    default:
      return static_cast<int64_t>(time % kSecond);
  }
}

// The first day of the `part` that holds `days`. It may be before the first DATE.
[[gnu::always_inline]] inline int32_t TruncateDay(int32_t days, DatePart part) {
  switch (part) {
    case DatePart::kDay:
      return days;
    case DatePart::kMonth:
      return days - CivilFromDays(days).day + 1;
    case DatePart::kQuarter: {
      const CivilDate date = CivilFromDays(days);
      return DaysFromCivil(date.year, (date.month - 1) / 3 * 3 + 1, 1);
    }
    case DatePart::kYear:
      return DaysFromCivil(CivilFromDays(days).year, 1, 1);
    case DatePart::kIsoYear:
      return StartOfIsoYear(IsoYear(days));
    default:
      return StartOfWeek(days, FirstWeekday(part));
  }
}

[[gnu::always_inline]] inline Micros TruncateLocal(Micros local, DatePart part) {
  if (!IsTimePart(part)) return TruncateDay(DayOf(local), part) * kDay;
  return WithUnit(part, [&](Micros unit) { return FloorDiv(local, unit) * unit; });
}

// Numbers the `part`s in order, so that two numbers differ by the boundaries between them.
[[gnu::always_inline]] inline int64_t NumberOfDay(int32_t days, DatePart part) {
  switch (part) {
    case DatePart::kDay:
      return days;
    case DatePart::kMonth:
    case DatePart::kQuarter: {
      const CivilDate date = CivilFromDays(days);
      const int32_t months = date.year * 12 + date.month - 1;
      return part == DatePart::kMonth ? months : months / 3;
    }
    case DatePart::kYear:
      return CivilFromDays(days).year;
    case DatePart::kIsoYear:
      return IsoYear(days);
    default:
      return FloorDiv(StartOfWeek(days, FirstWeekday(part)), 7);
  }
}

[[gnu::always_inline]] inline int64_t NumberOfLocal(Micros local, DatePart part) {
  if (!IsTimePart(part)) return NumberOfDay(DayOf(local), part);
  return WithUnit(part, [&](Micros unit) { return FloorDiv(local, unit); });
}

// A day that the new month lacks becomes its last. Nothing if that leaves the range of DATE.
inline std::optional<int32_t> AddMonths(int32_t days, Int128 months) {
  const CivilDate date = CivilFromDays(days);
  const Int128 total = date.year * 12 + date.month - 1 + months;
  if (total < 12 || total >= 10'000 * 12) return std::nullopt;
  const int32_t year = static_cast<int32_t>(total) / 12;
  const int32_t month = static_cast<int32_t>(total) % 12 + 1;
  return DaysFromCivil(year, month, std::min(date.day, DaysInMonth(year, month)));
}

// `count` of `part` later, or nothing if that is out of range.
[[gnu::always_inline]] inline std::optional<int32_t> AddToDay(int32_t days, Int128 count,
                                                              DatePart part) {
  if (part >= DatePart::kMonth) {
    return AddMonths(days, count * (part == DatePart::kMonth  ? 1
                                    : part == DatePart::kYear ? 12
                                                              : 3));
  }
  const Int128 sum = days + (part == DatePart::kDay ? count : count * 7);
  if (sum < kMinDays || sum > kMaxDays) return std::nullopt;
  return static_cast<int32_t>(sum);
}

[[gnu::always_inline]] inline std::optional<Micros> AddToLocal(Micros local, Int128 count,
                                                               DatePart part) {
  if (part > DatePart::kDay) {
    const std::optional<int32_t> days = AddToDay(DayOf(local), count, part);
    return days ? std::optional(*days * kDay + TimeOfDay(local)) : std::nullopt;
  }
  const Int128 sum = local + count * MicrosIn(part);
  if (sum < kMinMicros || sum > kMaxMicros) return std::nullopt;
  return static_cast<Micros>(sum);
}

// Months first, then days, then the time. Nothing if the result is out of range.
inline std::optional<Micros> AddInterval(Micros local, Interval interval) {
  const std::optional<Micros> moved =
      interval.months == 0 ? local : AddToLocal(local, interval.months, DatePart::kMonth);
  if (!moved) return std::nullopt;
  return AddToLocal(*moved, interval.days * kDay + interval.micros, DatePart::kMicrosecond);
}

}  // namespace tarn
