// The kernels of the date, time, interval and range functions. Each takes every type that its
// function does, and a zone after a TIMESTAMP wherever the calendar matters.
#pragma once

#include "values/kernel.h"

namespace tarn::time_kernels {

using Signature = Result<Column>(const KernelCall& call);

// DATE(), TIME(), DATETIME(), TIMESTAMP() and STRING().
Signature MakeDate, MakeTime, MakeDatetime, MakeTimestamp, MakeString;
// TIMESTAMP(text, zone), which refuses a text that names a zone too.
Signature MakeTimestampInZone;
Signature UnixDate, UnixSeconds, UnixMillis, UnixMicros;
Signature DateFromUnixDate, TimestampSeconds, TimestampMillis, TimestampMicros;

// These take a date part.
Signature Extract, Trunc, AddParts, SubtractParts, Diff, LastDay, GenerateArray;
// The operators + and -, with a date or a time on at least one side.
Signature Plus, Minus;
Signature Bucket;

// FORMAT_DATE, PARSE_DATE and their kin.
Signature Format, Parse;

Signature IntervalOfPart, IntervalOfText, MakeInterval, JustifyDays, JustifyHours, JustifyInterval;
Signature AddIntervals, SubtractIntervals, NegateInterval, MultiplyInterval, DivideInterval;

Signature MakeRange, RangeStart, RangeEnd, RangeContains, RangeOverlaps, RangeIntersect;
Signature GenerateRangeArray;

}  // namespace tarn::time_kernels
