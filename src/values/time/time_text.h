// The canonical text of dates and times: what literals spell and CAST reads and writes.
// Failures are `invalidQuery` errors.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "values/physical.h"
#include "values/time/zone.h"

namespace tarn {

// YYYY-[M]M-[D]D
Result<Date> ParseDate(std::string_view text);
// [H]H:[M]M:[S]S[.F], with at most six fractional digits.
Result<Time> ParseTime(std::string_view text);
// A date, then optionally a space or T and a time.
Result<Datetime> ParseDatetime(std::string_view text);
// A datetime, then optionally Z, an offset, or a space and a zone's name; otherwise in `zone`.
Result<Timestamp> ParseTimestamp(std::string_view text, const Zone& zone = {});

void AppendDate(std::string& out, Date value);
// A fraction of a second takes three or six digits, or none if it is zero.
void AppendTime(std::string& out, Time value);
void AppendDatetime(std::string& out, Datetime value, char separator = ' ');
// "2031-05-06 07:08:09.120+00", or "+05:30" where the offset has minutes.
void AppendTimestamp(std::string& out, Timestamp value, const Zone& zone = {});

// ".120" or ".120034", or nothing for zero.
void AppendFraction(std::string& out, Micros fraction);

// For messages.
std::string ToString(Date value);
std::string ToString(Time value);
std::string ToString(Datetime value);
std::string ToString(Timestamp value);

// Fails unless `start` is before `end`.
Result<Range> CheckedRange(std::optional<int64_t> start, std::optional<int64_t> end);
// "[2031-01-01, UNBOUNDED)", where `element` is DATE, DATETIME or TIMESTAMP. NULL also reads as
// UNBOUNDED.
Result<Range> ParseRange(std::string_view text, TypeKind element, const Zone& zone = {});
void AppendRange(std::string& out, Range value, TypeKind element);

}  // namespace tarn
