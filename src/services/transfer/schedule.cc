#include "services/transfer/schedule.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "values/time/civil.h"
#include "values/time/pattern.h"
#include "values/time/zone.h"

namespace tarn::services::transfer {
namespace {

using Position = std::optional<size_t>;

// A name matches in full, or by its first three letters.
Position FindName(std::span<const std::string_view> names, std::string_view word) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (EqualsIgnoreCase(word, names[i]) || EqualsIgnoreCase(word, names[i].substr(0, 3))) return i;
  }
  return std::nullopt;
}

Position WeekdayOf(std::string_view word) { return FindName(kWeekdayNames, word); }
Position MonthOf(std::string_view word) { return FindName(kMonthNames, word); }

Position WeekOf(std::string_view word) {
  constexpr std::string_view kOrdinals[] = {"1st",   "2nd",    "3rd",   "4th",    "5th",
                                            "first", "second", "third", "fourth", "fifth"};
  const auto* found = std::ranges::find(kOrdinals, word);
  return found == std::end(kOrdinals) ? Position() : (found - kOrdinals) % 5;
}

Position DayOfMonth(std::string_view word) {
  const int64_t day = ParseInteger(word).value_or(0);
  return day >= 1 && day <= 31 ? Position(day - 1) : std::nullopt;
}

// "-1h30m".
Result<Micros> ParseOffset(std::string_view text) {
  constexpr double kLongest = 1e6 * kHour;
  const Error invalid = Invalid("Invalid offset {}: write it like -1.5h or +2h30m10s", text);
  if (text.empty()) return 0;
  if (text.size() < 3 || (text[0] != '+' && text[0] != '-')) return invalid;
  double total = 0;
  for (const char* next = text.begin() + 1; next != text.end(); ++next) {
    double amount = -1;
    next = std::from_chars(next, text.end(), amount, std::chars_format::fixed).ptr;
    const size_t unit = next == text.end() ? 3 : std::string_view("hms").find(*next);
    if (unit > 2 || amount < 0) return invalid;
    total += amount * static_cast<double>(unit == 0 ? kHour : unit == 1 ? kMinute : kSecond);
  }
  if (total < kLongest) return static_cast<Micros>(text[0] == '-' ? -total : total);
  return invalid;
}

// `parameter` is what the braces hold, with its escapes taken out.
Status AppendParameter(std::string_view parameter, Micros run_time, std::string& out) {
  constexpr std::string_view kRunTime = "run_time";
  std::string_view format = "%Y%m%d";
  if (parameter != "run_date") {
    const size_t bar = parameter.find("|\"");
    if (!parameter.starts_with(kRunTime) || bar == std::string_view::npos ||
        parameter.size() < bar + 3 || !parameter.ends_with('"')) {
      return Invalid("Invalid parameter {{{}}}: use {{run_date}} or {{run_time|\"FORMAT\"}}",
                     parameter);
    }
    TARN_TRY(const Micros offset,
             ParseOffset(parameter.substr(kRunTime.size(), bar - kRunTime.size())));
    run_time += offset;
    format = parameter.substr(bar + 2, parameter.size() - bar - 3);
  }
  if (!MicrosInRange(run_time)) return Invalid("The time in {{{}}} is out of range", parameter);
  TARN_TRY(const TimePattern pattern, TimePattern::Prepare(format));
  pattern.Print(out, run_time, TypeKind::kTimestamp, Zone());
  return Ok();
}

}  // namespace

class Schedule::Parser {
 public:
  explicit Parser(std::string_view text) : text_(ToLower(text)) {
    std::ranges::replace(text_, ',', ' ');
    words_ = Split(text_, ' ');
    std::erase(words_, "");
  }

  std::optional<Schedule> Parse() {
    const bool every = Accept("every");
    const bool read = every && ParseInteger(Peek()) ? ReadInterval() : ReadCalendar(every);
    if (!read || next_ != words_.size()) return std::nullopt;
    if (schedule_.weekdays_.none()) schedule_.weekdays_.set();
    if (schedule_.weeks_.none()) schedule_.weeks_.set();
    if (schedule_.days_.none()) schedule_.days_.set();
    if (schedule_.months_.none()) schedule_.months_.set();
    return schedule_;
  }

 private:
  std::string_view Peek() const { return next_ < words_.size() ? words_[next_] : ""; }

  bool Accept(std::string_view word) {
    if (Peek() != word) return false;
    ++next_;
    return true;
  }

  // Sets the bit of each word that `position` knows, and says whether there was one.
  template <size_t kSize>
  bool ReadSet(Position (*position)(std::string_view), std::bitset<kSize>& set) {
    for (; const Position bit = position(Peek()); ++next_) set.set(*bit);
    return set.any();
  }

  bool ReadTime(Micros& time) {
    const std::vector<std::string_view> parts = Split(Peek(), ':');
    if (parts.size() != 2) return false;
    const int64_t hour = ParseInteger(parts[0]).value_or(-1);
    const int64_t minute = ParseInteger(parts[1]).value_or(-1);
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59) return false;
    time = MicrosFromCivil(hour, minute, 0);
    ++next_;
    return true;
  }

  bool ReadInterval() {
    constexpr int64_t kMostUnits = 1'000'000;
    const int64_t count = *ParseInteger(words_[next_++]);
    const Micros unit = Accept("hours") ? kHour : Accept("minutes") || Accept("mins") ? kMinute : 0;
    if (unit == 0 || count < 1 || count > kMostUnits) return false;
    schedule_.interval_ = count * unit;
    if (Accept("synchronized")) {
      schedule_.length_ = kDay - 1;
      return kDay % schedule_.interval_ == 0;
    }
    schedule_.anchored_ = !Accept("from");
    if (schedule_.anchored_) return true;
    Micros end = 0;
    if (!ReadTime(schedule_.start_) || !Accept("to") || !ReadTime(end)) return false;
    schedule_.length_ = FloorMod(end - schedule_.start_, kDay);
    return true;
  }

  bool ReadCalendar(bool every) {
    const bool days = every ? Accept("day") || ReadSet(WeekdayOf, schedule_.weekdays_)
                      : ReadSet(WeekOf, schedule_.weeks_) ? ReadSet(WeekdayOf, schedule_.weekdays_)
                                                          : ReadSet(DayOfMonth, schedule_.days_);
    if (!days) return false;
    if (Accept("of") && !Accept("month")) {
      if (Accept("quarter")) {
        schedule_.months_ = 0b001001001001;
      } else if (!ReadSet(MonthOf, schedule_.months_)) {
        return false;
      }
    }
    return Peek().empty() || ReadTime(schedule_.start_);
  }

  std::string text_;
  std::vector<std::string_view> words_;
  size_t next_ = 0;
  Schedule schedule_;
};

Result<Schedule> Schedule::Parse(std::string_view text) {
  if (std::optional<Schedule> schedule = Parser(text).Parse()) return *schedule;
  return Invalid(
      "Invalid schedule \"{}\". Examples: \"every 6 hours\", \"every day 03:00\", "
      "\"every mon,thu of mar,sep 21:45\", \"first monday of quarter 01:00\"",
      text);
}

bool Schedule::RunsOn(int32_t day) const {
  const CivilDate date = CivilFromDays(day);
  return weekdays_[Weekday(day)] && weeks_[(date.day - 1) / 7] && days_[date.day - 1] &&
         months_[date.month - 1];
}

std::optional<Micros> Schedule::Next(Micros time, Micros anchor) const {
  // A fifth Monday of February can be 40 years from the last.
  constexpr int32_t kLongestGap = 41 * 366;
  if (anchored_) return NextStep(time, anchor, interval_);
  // Yesterday's runs may go on past midnight.
  for (int32_t day = DayOf(time) - 1; day < DayOf(time) + kLongestGap; ++day) {
    if (!RunsOn(day)) continue;
    const Micros first = day * kDay + start_;
    const Micros next = interval_ == 0 ? first : NextStep(time, first, interval_);
    if (next >= time && next <= first + length_) return next;
  }
  return std::nullopt;
}

Micros NextStep(Micros time, Micros anchor, Micros interval) {
  return time <= anchor ? anchor : time + FloorMod(anchor - time, interval);
}

Result<std::string> ExpandTemplate(std::string_view text, Micros run_time) {
  std::string expanded;
  std::optional<std::string> parameter;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{' && !parameter) {
      parameter.emplace();
    } else if (text[i] == '}' && parameter) {
      TARN_CHECK(AppendParameter(*std::exchange(parameter, std::nullopt), run_time, expanded));
    } else {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      (parameter ? *parameter : expanded) += text[i];
    }
  }
  if (parameter) return Invalid("The template {} has a {{ that is not closed", text);
  return expanded;
}

}  // namespace tarn::services::transfer
