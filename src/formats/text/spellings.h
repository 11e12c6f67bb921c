// Other spellings of dates, times and numbers, rewritten to those that CAST reads.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/text/values.h"

namespace tarn::formats {

struct SpelledDate {
  // "YYYY-M-D" under each order that gives a real date, or empty. Equal if the order is no matter.
  std::string if_day_first;
  std::string if_month_first;
  bool year_first = false;
  bool needs_order = false;  // day and month are both numbers, before the year
  std::string_view rest;

  // What the date shows of its column's habits.
  Habits shown() const;
};

// The date that starts `text`, with a year of four digits: 2031/5/6, 6.5.2031, 6 May 2031,
// May 6, 2031.
std::optional<SpelledDate> ReadSpelledDate(std::string_view text);

struct SpelledTime {
  std::string time;  // with seconds and at most six decimals, then any zone
  bool twelve_hour = false;
};

// "7:05", "07:05:09.123456789 -05:00", "7:05 PM".
std::optional<SpelledTime> ReadSpelledTime(std::string_view text);

struct SpelledNumber {
  // Plain digits under each decimal mark that fits the text, or empty.
  std::string if_point;
  std::string if_comma;

  Habits shown() const;
};

// A number with a decimal comma or with marks between its thousands: "12,5", "1,234.5", "1.234,5".
std::optional<SpelledNumber> ReadSpelledNumber(std::string_view text);

// True for "1.234", which is a thousand and more where the decimal mark is a comma.
bool MayBeThousands(std::string_view text);

// `text` with its full-width characters and minus signs as ASCII, if that is all it then holds.
std::optional<std::string> Narrowed(std::string_view text);

struct Amount {
  std::string number;
  Habits currency = 0;
};

// A number with a currency's symbol before or after it: "$12.50", "-£3", "12,50 €".
std::optional<Amount> ReadAmount(std::string_view text);

// True for the numbers that spreadsheets keep for the days from 1990 to 2049.
bool MayBeSerialDate(std::string_view text);

}  // namespace tarn::formats
