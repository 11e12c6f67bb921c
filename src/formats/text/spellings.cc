#include "formats/text/spellings.h"

#include <algorithm>
#include <array>

#include "values/text/utf8.h"
#include "values/time/civil.h"

namespace tarn::formats {
namespace {

std::string_view TakeWhile(std::string_view& text, bool (*wanted)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, wanted));
  text.remove_prefix(taken.size());
  return taken;
}

bool Take(std::string_view& text, std::string_view prefix) {
  if (!StartsWithIgnoreCase(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// A number, or the English name of a month.
struct DatePiece {
  int64_t value = 0;
  size_t digits = 0;
};

DatePiece TakeDatePiece(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string_view digits = TakeWhile(text, IsAsciiDigit);
  if (!digits.empty()) return {ParseInteger(digits).value_or(0), digits.size()};
  const std::string_view word = TakeWhile(text, IsAsciiLetter);
  for (size_t i = 0; i < kMonths.size() && word.size() >= 3; ++i) {
    if (StartsWithIgnoreCase(kMonths[i], word)) return {static_cast<int64_t>(i) + 1, 0};
  }
  return {};
}

std::string DateText(int64_t year, int64_t month, int64_t day) {
  return IsValidDate(year, month, day) ? Format("{:04}-{}-{}", year, month, day) : "";
}

// `text` without its thousands marks and with `mark` as a point, or empty if it is not so written.
std::string PlainNumber(std::string_view text, char mark) {
  std::string plain;
  if (Take(text, "-")) plain += '-';
  const std::string_view first = TakeWhile(text, IsAsciiDigit);
  plain += first;
  for (const std::string_view gap : {mark == '.' ? "," : ".", "\u00A0", "\u202F", "'", " "}) {
    // Plain spaces also set apart the digits of telephone numbers.
    if (!text.starts_with(gap) || (gap == " " && text.find(mark) == kNotFound)) continue;
    if (first.size() > 3 || first.starts_with('0')) return {};
    while (Take(text, gap)) {
      const std::string_view group = TakeWhile(text, IsAsciiDigit);
      if (group.size() != 3) return {};
      plain += group;
    }
    break;
  }
  if (Take(text, {&mark, 1})) plain.append(".").append(TakeWhile(text, IsAsciiDigit));
  return first.empty() || !text.empty() || plain.ends_with('.') ? "" : plain;
}

}  // namespace

Habits SpelledDate::shown() const {
  if (!needs_order || if_day_first.empty() == if_month_first.empty()) return 0;
  return if_day_first.empty() ? kMonthFirst : kDayFirst;
}

std::optional<SpelledDate> ReadSpelledDate(std::string_view text) {
  const auto is_gap = [](char c) { return std::string_view("-/., ").find(c) != kNotFound; };
  const DatePiece first = TakeDatePiece(text);
  const std::string_view gap = TakeWhile(text, is_gap);
  const DatePiece second = TakeDatePiece(text);
  const std::string_view next_gap = TakeWhile(text, is_gap);
  const DatePiece third = TakeDatePiece(text);
  const bool named = first.digits == 0 || second.digits == 0;
  const bool plain_gaps = gap == next_gap && (gap == "-" || gap == "/" || gap == ".");
  if (gap.empty() || next_gap.empty() || second.digits > 2 || (!named && !plain_gaps))
    return std::nullopt;

  SpelledDate date{.year_first = first.digits == 4, .rest = text};
  if (date.year_first && third.digits >= 1 && third.digits <= 2) {
    date.if_day_first = date.if_month_first = DateText(first.value, second.value, third.value);
  } else if (third.digits == 4 && first.digits <= 2 && first.digits + second.digits > 0) {
    if (first.digits > 0) date.if_day_first = DateText(third.value, second.value, first.value);
    if (second.digits > 0) date.if_month_first = DateText(third.value, first.value, second.value);
    date.needs_order = !named;
    if (named) date.if_day_first = date.if_month_first = date.if_day_first + date.if_month_first;
  }
  if (date.if_day_first.empty() && date.if_month_first.empty()) return std::nullopt;
  return date;
}

std::optional<SpelledTime> ReadSpelledTime(std::string_view text) {
  const std::string_view hour_digits = TakeWhile(text, IsAsciiDigit);
  if (hour_digits.empty() || hour_digits.size() > 2 || !Take(text, ":")) return std::nullopt;
  int64_t hour = *ParseInteger(hour_digits);
  const std::string_view minute = TakeWhile(text, IsAsciiDigit);
  if (minute.size() != 2) return std::nullopt;
  std::string seconds = "00";
  if (Take(text, ":")) {
    seconds = TakeWhile(text, IsAsciiDigit);
    if (Take(text, ".")) seconds.append(".").append(TakeWhile(text, IsAsciiDigit).substr(0, 6));
  }
  text = TrimSpace(text);
  SpelledTime time;
  const std::string_view word = text.substr(0, text.find(' '));
  if (EqualsIgnoreCase(word, "AM") || EqualsIgnoreCase(word, "PM")) {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = hour % 12 + (AsciiLower(word[0]) == 'p' ? 12 : 0);
    time.twelve_hour = true;
    text = TrimSpace(text.substr(2));
  }
  const bool is_name = text.size() > 1 && IsAsciiLetter(text[0]);
  time.time = Format("{}:{}:{}{}{}", hour, minute, seconds, is_name ? " " : "", text);
  return time;
}

Habits SpelledNumber::shown() const {
  if (if_point.empty() == if_comma.empty()) return 0;
  return if_point.empty() ? kDecimalComma : kDecimalPoint;
}

std::optional<SpelledNumber> ReadSpelledNumber(std::string_view text) {
  SpelledNumber number{PlainNumber(text, '.'), PlainNumber(text, ',')};
  if (number.if_point.empty() && number.if_comma.empty()) return std::nullopt;
  return number;
}

bool MayBeThousands(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t point = text.find('.');
  return point >= 1 && point <= 3 && text.size() == point + 4 && text[0] != '0' &&
         IsAsciiDigit(text[point + 1]) && IsAsciiDigit(text[point + 2]);
}

std::optional<std::string> Narrowed(std::string_view text) {
  std::string narrow;
  while (!text.empty()) {
    if (Take(text, "\u2212")) {
      narrow += '-';
    } else if (Take(text, "\u3000")) {
      narrow += ' ';
    } else if (text >= "\uFF01" && text < "\uFF5F") {
      narrow += static_cast<char>(((text[1] & 1) << 6 | (text[2] & 0x3F)) + ' ');
      text.remove_prefix(3);
    } else if (IsAscii(text[0])) {
      narrow += text[0];
      text.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return narrow;
}

std::optional<Amount> ReadAmount(std::string_view text) {
  const std::string sign = Take(text, "-") ? "-" : "";
  Habits currency = kFirstCurrency;
  for (const std::string_view symbol : {"$", "€", "£", "¥", "₹"}) {
    const bool after = text.ends_with(symbol);
    if (after || Take(text, symbol)) {
      if (after) text.remove_suffix(symbol.size());
      if (constexpr std::string_view kGap = "\u00A0"; text.ends_with(kGap))
        text.remove_suffix(kGap.size());
      return Amount{sign + std::string(TrimSpace(text)), currency};
    }
    currency <<= 1;
  }
  return std::nullopt;
}

bool MayBeSerialDate(std::string_view text) {
  constexpr int64_t kFirst = 32'874;
  constexpr int64_t kEnd = 54'789;
  const int64_t days = ParseInteger(text.substr(0, text.find('.'))).value_or(0);
  return days >= kFirst && days < kEnd;
}

}  // namespace tarn::formats
