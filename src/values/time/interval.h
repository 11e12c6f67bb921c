// INTERVAL values: their range, arithmetic and text. Failures are `invalidQuery` errors.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "values/date_part.h"
#include "values/physical.h"

namespace tarn {

// Fails if a field is beyond 10,000 years' worth.
Result<Interval> CheckedInterval(Int128 months, Int128 days, Int128 micros);
// INTERVAL `count` `part`.
Result<Interval> IntervalOf(int64_t count, DatePart part);
// The three fields divided by `divisor`, each remainder carried into the next field. AVG passes
// its sums and the count.
Result<Interval> DivideIntervalFields(Int128 months, Int128 days, Int128 micros, int64_t divisor);

Result<Interval> MakeInterval(int64_t year, int64_t month, int64_t day, int64_t hour,
                              int64_t minute, int64_t second);
Result<Interval> Add(Interval a, Interval b);
Result<Interval> Subtract(Interval a, Interval b);
Interval NegateInterval(Interval value);
Result<Interval> MultiplyInterval(Interval value, int64_t factor);
Result<Interval> DivideInterval(Interval value, int64_t divisor);

// These carry 24 hours into a day, 30 days into a month, or both, leaving the fields that they
// touch with one sign.
Result<Interval> JustifyHours(Interval value);
Result<Interval> JustifyDays(Interval value);
Result<Interval> JustifyInterval(Interval value);

Result<int64_t> ExtractFromInterval(Interval value, DatePart part);

// As CAST reads it: "Y-M D H:M:S.F", any unambiguous run of those groups, or ISO 8601 ("P1DT2H").
Result<Interval> ParseInterval(std::string_view text);
// INTERVAL 'text' `from` TO `to`, where the two parts are the same if there is no TO.
Result<Interval> ParseIntervalFields(std::string_view text, DatePart from, DatePart to);

// "1-2 3 4:5:6.789"
void AppendInterval(std::string& out, Interval value);
// "P1Y2M3DT4H5M6.789S", as JSON holds it.
void AppendIsoInterval(std::string& out, Interval value);
std::string ToString(Interval value);

}  // namespace tarn
