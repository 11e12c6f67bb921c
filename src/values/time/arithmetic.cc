// Extracting, truncating, adding, subtracting and bucketing dates and times.
#include <algorithm>

#include "values/array/kernels.h"
#include "values/row_kernel.h"
#include "values/time/calendar.h"
#include "values/time/conversion.h"
#include "values/time/interval.h"
#include "values/time/kernels.h"
#include "values/time/time_text.h"
#include "values/vectorised.h"

namespace tarn::time_kernels {
namespace {

using enum TypeKind;

TypeKind KindOf(const KernelCall& call, size_t argument) {
  return call.arguments[argument].column->type.kind();
}

// ---- EXTRACT, TRUNC, DIFF and LAST_DAY ----

int64_t PartOfDate(Date value, DatePart part) { return ExtractFromDay(value.days, part); }

// Of a DATETIME or a TIME.
int64_t PartOfLocal(Micros value, DatePart part) { return ExtractFromLocal(value, part); }

int64_t PartOfTimestamp(Timestamp value, DatePart part, const Zone& zone) {
  return ExtractFromLocal(zone.ToLocal(value.micros), part);
}

template <typename T>
[[gnu::cold]] Error TruncatedOutOfRange(T value, DatePart part) {
  return QueryError("Truncating {} to {} causes overflow", ToString(value), DatePartName(part));
}

Result<Date> TruncateDate(Date value, DatePart part) {
  const int32_t days = TruncateDay(value.days, part);
  if (days < kMinDays) return TruncatedOutOfRange(value, part);
  return Date{days};
}

// Also of a TIME.
Result<Datetime> TruncateDatetime(Datetime value, DatePart part) {
  const Micros micros = TruncateLocal(value.micros, part);
  if (micros < kMinMicros) return TruncatedOutOfRange(value, part);
  return Datetime{micros};
}

Result<Timestamp> TruncateTimestamp(Timestamp value, DatePart part, const Zone& zone) {
  const Micros offset = zone.OffsetAt(value.micros);
  const Micros local = TruncateLocal(value.micros + offset, part);
  // Within a day the offset is kept, so a repeated hour stays two hours.
  const Micros instant = IsTimePart(part) ? local - offset : zone.ToInstant(local);
  if (instant < kMinMicros) return TruncatedOutOfRange(value, part);
  return Timestamp{instant};
}

int64_t DiffDates(Date end, Date start, DatePart part) {
  return NumberOfDay(end.days, part) - NumberOfDay(start.days, part);
}

int64_t DiffLocals(Micros end, Micros start, DatePart part) {
  return NumberOfLocal(end, part) - NumberOfLocal(start, part);
}

// Whole units elapsed, where the other types count boundaries.
int64_t DiffTimestamps(Timestamp end, Timestamp start, DatePart part) {
  return WithUnit(part, [&](Micros unit) { return (end.micros - start.micros) / unit; });
}

Result<Date> LastDayOf(Cell value, DatePart part) {
  const int32_t days = value.kind() == kDate ? value.As<Date>().days : DayOf(value.integer());
  // Far enough from the first day to be inside the next period, whatever their lengths.
  const int32_t stride = part == DatePart::kMonth     ? 31
                         : part == DatePart::kQuarter ? 92
                         : part >= DatePart::kYear    ? 371
                                                      : 7;
  const int32_t last = TruncateDay(TruncateDay(days, part) + stride, part) - 1;
  if (last > kMaxDays) {
    return QueryError("The last day of the {} of {} is out of range", DatePartName(part),
                      ToString(Date{days}));
  }
  return Date{last};
}

// ---- Adding ----

template <typename T>
[[gnu::cold]] Error AdditionOverflow(T value, Int128 count, DatePart part) {
  return QueryError("Adding {} {} to {} causes overflow", count, DatePartName(part),
                    ToString(value));
}

template <int kSign>
Result<Date> MoveDate(Date value, int64_t count, DatePart part) {
  if (const auto days = AddToDay(value.days, Int128{count} * kSign, part)) return Date{*days};
  return AdditionOverflow(value, Int128{count} * kSign, part);
}

// Also a TIMESTAMP, whose parts all have fixed lengths.
template <int kSign>
Result<Datetime> MoveDatetime(Datetime value, int64_t count, DatePart part) {
  if (const auto micros = AddToLocal(value.micros, Int128{count} * kSign, part)) {
    return Datetime{*micros};
  }
  return AdditionOverflow(value, Int128{count} * kSign, part);
}

// Wraps around midnight.
template <int kSign>
Time MoveTime(Time value, int64_t count, DatePart part) {
  const Micros by = WithUnit(part, [&](Micros unit) { return count % (kDay / unit) * unit; });
  return {TimeOfDay(value.micros + kSign * by)};
}

template <int kSign>
Result<Column> MoveByParts(const KernelCall& call) {
  if (KindOf(call, 0) == kDate) return RowKernel<MoveDate<kSign>>(call);
  if (KindOf(call, 0) == kTime) return RowKernel<MoveTime<kSign>>(call);
  return RowKernel<MoveDatetime<kSign>>(call);
}

template <int kSign>
Result<Date> MoveByDays(Date value, int64_t days) {
  return MoveDate<kSign>(value, days, DatePart::kDay);
}

// A DATE gives a DATETIME.
template <int kSign>
Result<Micros> MoveByInterval(Cell value, Interval interval) {
  if (value.kind() == kTimestamp && interval.months != 0) {
    return QueryError("TIMESTAMP +/- INTERVAL cannot take an interval with a MONTH or YEAR part");
  }
  if (kSign < 0) interval = tarn::NegateInterval(interval);
  const Micros micros = value.kind() == kDate ? value.integer() * kDay : value.integer();
  if (const std::optional<Micros> moved = AddInterval(micros, interval)) return *moved;
  return QueryError("Adding INTERVAL '{}' to {} causes overflow", ToString(interval),
                    ToString(Datetime{micros}));
}

template <int kSign>
Result<Column> MoveByOperand(const KernelCall& call) {
  return KindOf(call, 1) == kInt64 ? RowKernel<MoveByDays<kSign>>(call)
                                   : RowKernel<MoveByInterval<kSign>>(call);
}

// Only the civil types have days in their differences.
Interval Between(Cell end, Cell start) {
  const int64_t units = end.integer() - start.integer();
  if (end.kind() == kDate) return {0, static_cast<int32_t>(units), 0};
  if (end.kind() == kDatetime) return {0, static_cast<int32_t>(units / kDay), units % kDay};
  return {0, 0, units};
}

// ---- Series and buckets ----

Status Generate(ColumnBuilder& out, Cell start, Cell end, int64_t step, DatePart part) {
  if (step == 0) return QueryError("Sequence step cannot be 0.");
  const Micros unit = start.kind() == kDate ? kDay : 1;
  const Micros last = end.integer() * unit;
  size_t room = array_kernels::kMaxGeneratedElements;
  for (std::optional<Micros> at = start.integer() * unit;
       at && (step > 0 ? *at <= last : *at >= last); at = AddToLocal(*at, step, part)) {
    if (room-- == 0) {
      return QueryError("GENERATE_{}_ARRAY produced too many elements", KindName(start.kind()));
    }
    out.child(0).AppendInteger(unit == 1 ? *at : DayOf(*at));
  }
  out.CloseNested();
  return Ok();
}

Status CheckBucketWidth(Interval width, TypeKind kind) {
  const auto refuse = [&](std::string_view why) {
    return QueryError("{}_BUCKET requires a bucket width INTERVAL {}", KindName(kind), why);
  };
  if (width.months < 0 || width.days < 0 || width.micros < 0) return refuse("that is positive");
  if ((width.months != 0) + (width.days != 0) + (width.micros != 0) != 1) {
    return refuse("with exactly one non-zero part");
  }
  if (kind == kDate && width.micros != 0) return refuse("of whole days or months");
  if (kind == kTimestamp && width.months != 0) return refuse("without a MONTH or YEAR part");
  return Ok();
}

std::optional<Micros> MonthBucket(Micros value, int64_t width, Micros origin) {
  const int64_t months = FloorDiv(DiffLocals(value, origin, DatePart::kMonth), width) * width;
  const std::optional<Micros> start = AddToLocal(origin, months, DatePart::kMonth);
  return !start || *start <= value ? start : AddToLocal(origin, months - width, DatePart::kMonth);
}

Status FindBucket(ColumnBuilder& out, Cell value, Interval width, Cell origin) {
  TARN_CHECK(CheckBucketWidth(width, value.kind()));
  const Micros unit = value.kind() == kDate ? kDay : 1;
  const Micros at = value.integer() * unit;
  const Micros from = origin.integer() * unit;
  const std::optional<Micros> start =
      width.months != 0 ? MonthBucket(at, width.months, from)
                        : at - FloorMod(at - from, width.days * kDay + width.micros);
  if (!start || *start < kMinMicros) {
    return QueryError("Bucket for {} is outside of the {} range", ToString(Datetime{at}),
                      KindName(value.kind()));
  }
  out.AppendInteger(unit == 1 ? *start : DayOf(*start));
  return Ok();
}

// ---- Intervals ----

template <Result<Interval> (*kOperation)(Interval, Interval)>
constexpr Kernel kOnIntervals = RowKernel<kOperation>;

// Runs a kernel of two arguments with them swapped.
Result<Column> Commuted(Kernel kernel, KernelCall call) {
  const KernelArgument swapped[] = {call.arguments[1], call.arguments[0]};
  call.arguments = swapped;
  return kernel(call);
}

// How far the local time of a call of EXTRACT or TRUNC is ahead of its first argument, if the
// result depends on the local day alone and all else is the same for every row.
std::optional<Micros> OffsetOfDays(const KernelCall& call) {
  const auto is_known = [](const KernelArgument& argument) {
    return argument.constant() && !argument[0].is_null();
  };
  if (!std::ranges::all_of(call.arguments.subspan(1), is_known) ||
      IsTimePart(static_cast<DatePart>(call.arguments[1][0].As<int64_t>()))) {
    return std::nullopt;
  }
  if (KindOf(call, 0) == kDatetime || KindOf(call, 0) == kDate) return 0;
  if (KindOf(call, 0) != kTimestamp) return std::nullopt;
  const Result<Zone> zone = Zone::Prepare(call.arguments[2][0].text());
  return zone.ok() && zone->fixed() ? std::optional(zone->OffsetAt(0)) : std::nullopt;
}

constexpr size_t kBlockRows = 256;

// Of a block of rows or more.
template <typename T>
TARN_VECTORISED std::pair<int64_t, int64_t> Extremes(const Column& column, size_t rows) {
  const T* values = column.As<T>();
  T least = values[0];
  T greatest = values[0];
  for (size_t row = 0; row < rows; row += kBlockRows) {
    const T* block = values + std::min(row, rows - kBlockRows);
    for (size_t i = 0; i < kBlockRows; ++i) {
      least = std::min(least, block[i]);
      greatest = std::max(greatest, block[i]);
    }
  }
  return {least, greatest};
}

// Gives each of `values` the result of its day. The results start with the day `first`.
template <typename T>
Column Spread(const Column& results, const Column& values, size_t rows, int64_t first,
              Micros offset) {
  row_kernel::FixedBuilder<T> out(results.type, rows);
  const T* of_day = results.As<T>();
  if (values.type.Is(kDate)) {
    for (const Date date : std::span(values.As<Date>(), rows))
      out.Append(of_day[date.days - first]);
    return out.Finish();
  }
  const Micros start = first * kDay - offset;
  for (const Micros micros : std::span(values.As<Micros>(), rows)) {
    out.Append(of_day[static_cast<uint64_t>(micros - start) / kDay]);
  }
  return out.Finish();
}

// Runs such a call once for each day, if the rows fall on few.
Result<Column> OncePerDay(const KernelCall& call, Kernel kernel) {
  constexpr size_t kRowsForDay = 4;
  const Column& values = *call.arguments[0].column;
  const bool regular =
      call.rows >= kBlockRows && !call.arguments[0].constant() && values.validity == nullptr;
  const std::optional<Micros> offset = regular ? OffsetOfDays(call) : std::nullopt;
  if (!offset) return kernel(call);
  const bool dates = values.type.Is(kDate);
  const auto [least, greatest] =
      dates ? Extremes<int32_t>(values, call.rows) : Extremes<int64_t>(values, call.rows);
  const int64_t first = dates ? least : DayOf(least + *offset);
  const int64_t last = dates ? greatest : DayOf(greatest + *offset);
  if (static_cast<size_t>(last - first) > call.rows / kRowsForDay) return kernel(call);

  ColumnBuilder starts(values.type);
  for (int64_t day = first; day <= last; ++day) {
    starts.AppendInteger(dates ? day : std::max(day * kDay - *offset, least));
  }
  const Column days = starts.Finish();
  std::vector<KernelArgument> arguments(call.arguments.begin(), call.arguments.end());
  arguments[0].column = &days;
  const Result<Column> results =
      kernel({arguments, days.size, call.result_type, /*safe=*/false, call.state, call.bound});
  if (!results.ok()) return kernel(call);
  if (results->type.Is(kDate)) return Spread<int32_t>(*results, values, call.rows, first, 0);
  return Spread<int64_t>(*results, values, call.rows, first, *offset);
}

Result<Column> ExtractFromEach(const KernelCall& call) {
  switch (KindOf(call, 0)) {
    case kDate:
      return RowKernel<PartOfDate>(call);
    case kTimestamp:
      return RowKernel<PartOfTimestamp>(call);
    case kInterval:
      return RowKernel<ExtractFromInterval>(call);
    default:
      return RowKernel<PartOfLocal>(call);
  }
}

Result<Column> TruncateEach(const KernelCall& call) {
  if (KindOf(call, 0) == kDate) return RowKernel<TruncateDate>(call);
  if (KindOf(call, 0) == kTimestamp) return RowKernel<TruncateTimestamp>(call);
  return RowKernel<TruncateDatetime>(call);
}

}  // namespace

Result<Column> Extract(const KernelCall& call) { return OncePerDay(call, ExtractFromEach); }
Result<Column> Trunc(const KernelCall& call) { return OncePerDay(call, TruncateEach); }

Result<Column> Diff(const KernelCall& call) {
  if (KindOf(call, 0) == kDate) return RowKernel<DiffDates>(call);
  if (KindOf(call, 0) == kTimestamp) return RowKernel<DiffTimestamps>(call);
  return RowKernel<DiffLocals>(call);
}

Result<Column> AddParts(const KernelCall& call) { return MoveByParts<1>(call); }
Result<Column> SubtractParts(const KernelCall& call) { return MoveByParts<-1>(call); }
Result<Column> LastDay(const KernelCall& call) { return RowKernel<LastDayOf>(call); }
Result<Column> GenerateArray(const KernelCall& call) { return RowKernel<Generate>(call); }
Result<Column> Bucket(const KernelCall& call) { return RowKernel<FindBucket>(call); }

Result<Column> Plus(const KernelCall& call) {
  const bool amount_first = KindOf(call, 0) == kInt64 || KindOf(call, 0) == kInterval;
  return amount_first ? Commuted(MoveByOperand<1>, call) : MoveByOperand<1>(call);
}

Result<Column> Minus(const KernelCall& call) {
  return call.result_type.Is(kInterval) ? RowKernel<Between>(call) : MoveByOperand<-1>(call);
}

Result<Column> IntervalOfPart(const KernelCall& call) { return RowKernel<IntervalOf>(call); }
Result<Column> IntervalOfText(const KernelCall& call) {
  return RowKernel<ParseIntervalFields>(call);
}
Result<Column> MakeInterval(const KernelCall& call) { return RowKernel<tarn::MakeInterval>(call); }
Result<Column> JustifyDays(const KernelCall& call) { return RowKernel<tarn::JustifyDays>(call); }
Result<Column> JustifyHours(const KernelCall& call) { return RowKernel<tarn::JustifyHours>(call); }
Result<Column> JustifyInterval(const KernelCall& call) {
  return RowKernel<tarn::JustifyInterval>(call);
}
Result<Column> AddIntervals(const KernelCall& call) { return kOnIntervals<Add>(call); }
Result<Column> SubtractIntervals(const KernelCall& call) { return kOnIntervals<Subtract>(call); }
Result<Column> NegateInterval(const KernelCall& call) {
  return RowKernel<tarn::NegateInterval>(call);
}
Result<Column> MultiplyInterval(const KernelCall& call) {
  constexpr Kernel kMultiply = RowKernel<tarn::MultiplyInterval>;
  return KindOf(call, 0) == kInt64 ? Commuted(kMultiply, call) : kMultiply(call);
}
Result<Column> DivideInterval(const KernelCall& call) {
  return RowKernel<tarn::DivideInterval>(call);
}

}  // namespace tarn::time_kernels
