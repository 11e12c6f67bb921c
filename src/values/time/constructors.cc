// DATE(), TIME(), DATETIME(), TIMESTAMP(), STRING() and the counts since the Unix epoch.
#include "values/cast.h"
#include "values/row_kernel.h"
#include "values/time/conversion.h"
#include "values/time/kernels.h"
#include "values/time/time_text.h"

namespace tarn::time_kernels {
namespace {

using enum TypeKind;

const Type& FirstType(const KernelCall& call) { return call.arguments[0].column->type; }

Result<Column> AsCast(const KernelCall& call) {
  return FindCast(FirstType(call), call.result_type)(call);
}

// A literal may also spell a TIMESTAMP, since it would coerce to one.
template <auto kParse, auto kOfTimestamp>
auto FromLiteral(std::string_view text) {
  auto value = kParse(text);
  if (value.ok()) return value;
  const Result<Timestamp> instant = ParseTimestamp(text);
  return instant.ok() ? kOfTimestamp(*instant, Zone()) : value;
}

bool IsLiteral(const KernelCall& call) {
  return FirstType(call).Is(kString) && call.arguments[0].constant();
}

Result<Timestamp> ZonelessTextIn(std::string_view text, const Zone& zone) {
  const Result<Datetime> local = ParseDatetime(text);
  if (local.ok()) return TimestampOfDatetime(*local, zone);
  TARN_CHECK(ParseTimestamp(text, zone));
  return QueryError("Timezone is not allowed in \"{}\"", text);
}

Status PrintIn(ColumnBuilder& out, Timestamp value, const Zone& zone) {
  thread_local std::string text;
  text.clear();
  AppendTimestamp(text, value, zone);
  out.AppendText(text);
  return Ok();
}

}  // namespace

Result<Column> MakeDate(const KernelCall& call) {
  if (FirstType(call).Is(kTimestamp)) return RowKernel<DateIn>(call);
  if (FirstType(call).Is(kInt64)) return RowKernel<DateFromParts>(call);
  return IsLiteral(call) ? RowKernel<FromLiteral<ParseDate, DateIn>>(call) : AsCast(call);
}

Result<Column> MakeTime(const KernelCall& call) {
  if (FirstType(call).Is(kTimestamp)) return RowKernel<TimeIn>(call);
  if (FirstType(call).Is(kInt64)) return RowKernel<TimeFromParts>(call);
  return AsCast(call);
}

Result<Column> MakeDatetime(const KernelCall& call) {
  if (FirstType(call).Is(kTimestamp)) return RowKernel<DatetimeIn>(call);
  if (FirstType(call).Is(kInt64)) return RowKernel<DatetimeFromParts>(call);
  if (call.arguments.size() == 2) return RowKernel<DatetimeOfDateAndTime>(call);
  return IsLiteral(call) ? RowKernel<FromLiteral<ParseDatetime, DatetimeIn>>(call) : AsCast(call);
}

Result<Column> MakeTimestamp(const KernelCall& call) {
  if (FirstType(call).Is(kString)) return RowKernel<ParseTimestamp>(call);
  if (FirstType(call).Is(kDate)) return RowKernel<TimestampOfDate>(call);
  if (FirstType(call).Is(kDatetime)) return RowKernel<TimestampOfDatetime>(call);
  return AsCast(call);
}

Result<Column> MakeTimestampInZone(const KernelCall& call) {
  return RowKernel<ZonelessTextIn>(call);
}

Result<Column> MakeString(const KernelCall& call) {
  return FirstType(call).Is(kTimestamp) ? RowKernel<PrintIn>(call) : AsCast(call);
}

Result<Column> UnixDate(const KernelCall& call) { return RowKernel<tarn::UnixDate>(call); }
Result<Column> UnixSeconds(const KernelCall& call) { return RowKernel<UnixTime<kSecond>>(call); }
Result<Column> UnixMillis(const KernelCall& call) {
  return RowKernel<UnixTime<kMillisecond>>(call);
}
Result<Column> UnixMicros(const KernelCall& call) { return RowKernel<UnixTime<1>>(call); }
Result<Column> DateFromUnixDate(const KernelCall& call) { return RowKernel<DateFromUnix>(call); }
Result<Column> TimestampSeconds(const KernelCall& call) {
  return RowKernel<TimestampFromUnix<kSecond>>(call);
}
Result<Column> TimestampMillis(const KernelCall& call) {
  return RowKernel<TimestampFromUnix<kMillisecond>>(call);
}
Result<Column> TimestampMicros(const KernelCall& call) {
  return RowKernel<TimestampFromUnix<1>>(call);
}

}  // namespace tarn::time_kernels
