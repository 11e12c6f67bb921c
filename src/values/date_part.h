// The units that date and time functions take as bare words.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tarn {

// A kernel gets one as an INT64 constant.
enum class DatePart : int64_t {
  kNanosecond,
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kDayOfWeek,
  kDayOfYear,
  kWeek,  // starts on Sunday; the next six follow it in order
  kWeekMonday,
  kWeekTuesday,
  kWeekWednesday,
  kWeekThursday,
  kWeekFriday,
  kWeekSaturday,
  kIsoWeek,
  kMonth,
  kQuarter,
  kYear,
  kIsoYear,
  kDate,
  kTime,
  kDatetime,
};

// From "MONTH" or "WEEK(MONDAY)", in any letter case.
std::optional<DatePart> DatePartFromName(std::string_view name);
std::string_view DatePartName(DatePart part);

}  // namespace tarn
