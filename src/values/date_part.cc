#include "values/date_part.h"

#include <array>

#include "base/text.h"

namespace tarn {
namespace {

// In the order of DatePart.
constexpr std::array<std::string_view, static_cast<size_t>(DatePart::kDatetime) + 1> kNames = {
    "NANOSECOND",      "MICROSECOND",    "MILLISECOND",  "SECOND",
    "MINUTE",          "HOUR",           "DAY",          "DAYOFWEEK",
    "DAYOFYEAR",       "WEEK",           "WEEK(MONDAY)", "WEEK(TUESDAY)",
    "WEEK(WEDNESDAY)", "WEEK(THURSDAY)", "WEEK(FRIDAY)", "WEEK(SATURDAY)",
    "ISOWEEK",         "MONTH",          "QUARTER",      "YEAR",
    "ISOYEAR",         "DATE",           "TIME",         "DATETIME"};

}  // namespace

std::optional<DatePart> DatePartFromName(std::string_view name) {
  if (EqualsIgnoreCase(name, "WEEK(SUNDAY)")) return DatePart::kWeek;
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (EqualsIgnoreCase(name, kNames[i])) return static_cast<DatePart>(i);
  }
  return std::nullopt;
}

std::string_view DatePartName(DatePart part) { return kNames[static_cast<size_t>(part)]; }

}  // namespace tarn
