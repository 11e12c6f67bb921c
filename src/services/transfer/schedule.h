// When a transfer runs, and how the time of a run appears in names. All times are in UTC.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace tarn::services::transfer {

// One of these, where a time that is left out is midnight:
//   every 6 hours [from 09:00 to 17:00 | synchronized]
//   every {day | mon,thu} [of mar,sep] [21:45]
//   {1st,third monday | 1,15} [of {month | quarter | mar,sep}] [21:45]
class Schedule {
 public:
  static Result<Schedule> Parse(std::string_view text);

  // The first run at or after `time`. A plain interval counts from `anchor`. Nothing if there is
  // none, as with the 30th of February.
  std::optional<Micros> Next(Micros time, Micros anchor) const;
  // Of a schedule that repeats by the hour or the minute; else 0.
  Micros interval() const { return interval_; }

 private:
  class Parser;

  bool RunsOn(int32_t day) const;

  Micros interval_ = 0;
  bool anchored_ = false;
  Micros start_ = 0;   // the time of day of each day's first run
  Micros length_ = 0;  // from then to the latest time for its last
  std::bitset<7> weekdays_;
  std::bitset<5> weeks_;  // which of a month's Mondays, say
  std::bitset<31> days_;
  std::bitset<12> months_;
};

// The first of `anchor`, `anchor + interval`... that is at or after `time`.
Micros NextStep(Micros time, Micros anchor, Micros interval);

// Fills in `{run_date}` and `{run_time-1.5h|"%Y%m%d"}`.
Result<std::string> ExpandTemplate(std::string_view text, Micros run_time);

}  // namespace tarn::services::transfer
