#include "values/cast.h"

#include <cmath>

#include "values/geography/geography_text.h"
#include "values/json/json.h"
#include "values/number/decimal.h"
#include "values/number/number_text.h"
#include "values/row_kernel.h"
#include "values/time/conversion.h"
#include "values/time/interval.h"
#include "values/time/time_text.h"

namespace tarn {
namespace {

using enum TypeKind;

template <typename From, typename To>
To Plain(From value) {
  return static_cast<To>(value);
}

Result<int64_t> RoundToInt64(double value) {
  if (value >= -0x1p63 && value < 0x1p63) [[likely]] {
    const auto whole = static_cast<int64_t>(value);
    return whole + static_cast<int64_t>(2 * (value - static_cast<double>(whole)));
  }
  if (std::isfinite(value)) return QueryError("int64 out of range: {}", ToString(value));
  return QueryError("Illegal conversion of non-finite floating point number to an integer: {}",
                    ToString(value));
}

Result<bool> ParseBool(std::string_view text) {
  if (EqualsIgnoreCase(text, "true")) return true;
  if (EqualsIgnoreCase(text, "false")) return false;
  return QueryError("Bad bool value: {}", text);
}

Result<std::string_view> BytesToString(std::string_view bytes) {
  if (!IsValidUtf8(bytes)) return QueryError("Invalid cast of bytes to UTF8 string");
  return bytes;
}

// In UTC a TIMESTAMP and a DATETIME are the same number, so they share kernels.
constexpr Kernel kDateOfMicros = RowKernel<DateOfDatetime>;
constexpr Kernel kTimeOfMicros = RowKernel<TimeOfDatetime>;
constexpr Kernel kMicrosOfDate = RowKernel<DatetimeOfDate>;

// Picks one of the overloads of a conversion.
template <typename From, typename To, To (*kConvert)(From)>
constexpr Kernel kFrom = RowKernel<kConvert>;

// The argument in buffers of its own, in which what is under a NULL is NULL or absent.
Column CopyArgument(const KernelCall& call) {
  const KernelArgument& argument = call.arguments[0];
  if (argument.constant()) return Repeat(argument[0], call.rows);
  ColumnBuilder copy(argument.column->type, call.rows);
  copy.AppendColumn(*argument.column);
  return copy.Finish();
}

Result<Column> Relabel(const KernelCall& call) {
  return CopyArgument(call).WithType(call.result_type);
}

Result<Column> CastToString(const KernelCall& call) {
  ColumnBuilder out(call.result_type, call.rows);
  std::string text;
  for (size_t row = 0; row < call.rows; ++row) {
    const Cell cell = call.arguments[0][row];
    if (cell.is_null()) {
      out.AppendNull();
      continue;
    }
    text.clear();
    AppendAsString(text, cell);
    out.AppendText(text);
  }
  return out.Finish();
}

Result<Column> CastParts(Column nested, const Type& to) {
  for (size_t i = 0; i < nested.children.size(); ++i) {
    TARN_TRY(nested.children[i], CastColumn(nested.children[i], to.fields()[i].type));
  }
  nested.type = to;
  return nested;
}

Result<Column> CastNested(const KernelCall& call) {
  Result<Column> all = CastParts(CopyArgument(call), call.result_type);
  if (!call.safe || !all.Is(Reason::kInvalidQuery)) return all;
  // A value with a part that fails is NULL as a whole, so each is cast apart.
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    const Result<Column> one = CastParts(Repeat(call.arguments[0][row], 1), call.result_type);
    if (one.ok()) {
      out.AppendColumn(*one);
    } else {
      out.AppendNull();
    }
  }
  return out.Finish();
}

struct Cast {
  TypeKind from;
  TypeKind to;
  Kernel kernel;
};

constexpr Cast kCasts[] = {
    {kBool, kInt64, RowKernel<Plain<bool, int64_t>>},
    {kInt64, kBool, RowKernel<Plain<int64_t, bool>>},
    {kInt64, kFloat64, RowKernel<Plain<int64_t, double>>},
    {kInt64, kNumeric, kFrom<int64_t, Numeric, ToNumeric>},
    {kInt64, kBigNumeric, kFrom<int64_t, BigNumeric, ToBigNumeric>},
    {kFloat64, kInt64, RowKernel<RoundToInt64>},
    {kFloat64, kNumeric, kFrom<double, Result<Numeric>, ToNumeric>},
    {kFloat64, kBigNumeric, kFrom<double, Result<BigNumeric>, ToBigNumeric>},
    {kNumeric, kInt64, kFrom<Numeric, Result<int64_t>, ToInt64>},
    {kNumeric, kFloat64, kFrom<Numeric, double, ToDouble>},
    {kNumeric, kBigNumeric, kFrom<Numeric, BigNumeric, ToBigNumeric>},
    {kBigNumeric, kInt64, kFrom<BigNumeric, Result<int64_t>, ToInt64>},
    {kBigNumeric, kFloat64, kFrom<BigNumeric, double, ToDouble>},
    {kBigNumeric, kNumeric, kFrom<BigNumeric, Result<Numeric>, ToNumeric>},
    {kString, kBytes, Relabel},
    {kBytes, kString, RowKernel<BytesToString>},
    {kDate, kDatetime, kMicrosOfDate},
    {kDate, kTimestamp, kMicrosOfDate},
    {kDatetime, kDate, kDateOfMicros},
    {kDatetime, kTime, kTimeOfMicros},
    {kDatetime, kTimestamp, Relabel},
    {kTimestamp, kDate, kDateOfMicros},
    {kTimestamp, kTime, kTimeOfMicros},
    {kTimestamp, kDatetime, Relabel},
};

bool CastsAsText(TypeKind kind) {
  return kind != kJson && kind != kGeography && kind != kArray && kind != kStruct;
}

bool PartsCast(const Type& from, const Type& to) {
  if (from.fields().size() != to.fields().size()) return false;
  for (size_t i = 0; i < from.fields().size(); ++i) {
    if (FindCast(from.fields()[i].type, to.fields()[i].type) == nullptr) return false;
  }
  return true;
}

Error NoSuchCast(const Type& from, const Type& to) {
  return QueryError("Invalid cast from {} to {}", from.ToString(), to.ToString());
}

}  // namespace

Kernel FindCast(const Type& from, const Type& to) {
  if (from.SameShape(to)) return Relabel;
  if (from.kind() == to.kind())
    return !from.Is(kRange) && PartsCast(from, to) ? CastNested : nullptr;
  for (const Cast& cast : kCasts) {
    if (from.Is(cast.from) && to.Is(cast.to)) return cast.kernel;
  }
  if (from.Is(kString) && CastsAsText(to.kind())) return RowKernel<AppendParsed>;
  if (to.Is(kString) && CastsAsText(from.kind())) return CastToString;
  return nullptr;
}

Result<Value> CastValue(const Value& value, const Type& to) {
  if (value.is_null()) return Value::Null(to);
  TARN_TRY(Column column, CastColumn(value.column(), to));
  return Value(std::move(column));
}

Result<Column> CastColumn(const Column& column, const Type& to) {
  if (column.type.SameShape(to)) return column.WithType(to);
  const Kernel kernel = FindCast(column.type, to);
  if (kernel == nullptr) return NoSuchCast(column.type, to);
  const KernelArgument argument{&column, ~size_t{0}};
  KernelState state;
  return kernel({{&argument, 1}, column.size, to, false, state, nullptr});
}

Status AppendParsed(ColumnBuilder& out, std::string_view text) {
  using row_kernel::Write;
  switch (out.type().kind()) {
    case kBool:
      return Write(out, ParseBool(text));
    case kInt64:
      return Write(out, ParseInt64(text));
    case kFloat64:
      return Write(out, ParseFloat64(text));
    case kNumeric:
      return Write(out, ParseNumeric(text));
    case kBigNumeric:
      return Write(out, ParseBigNumeric(text));
    case kString:
    case kBytes:
      return Write(out, text);
    case kDate:
      return Write(out, ParseDate(text));
    case kTime:
      return Write(out, ParseTime(text));
    case kDatetime:
      return Write(out, ParseDatetime(text));
    case kTimestamp:
      return Write(out, ParseTimestamp(text));
    case kInterval:
      return Write(out, ParseInterval(text));
    case kJson:
      return Write(out, CanonicalJson(text));
    case kGeography:
      return Write(out, GeographyFromText(text));
    case kRange:
      return Write(out, ParseRange(text, out.type().element().kind()));
    case kArray:
    case kStruct:
      break;
  }
  return NoSuchCast(kString, out.type());
}

Result<Value> ParseValue(const Type& type, std::string_view text) {
  ColumnBuilder out(type, 1);
  TARN_CHECK(AppendParsed(out, text));
  return Value(out.Finish());
}

void AppendAsString(std::string& out, Cell cell) {
  switch (cell.kind()) {
    case kBool:
      out += cell.As<bool>() ? "true" : "false";
      return;
    case kInt64:
      return AppendInt64(out, cell.As<int64_t>());
    case kFloat64:
      return AppendFloat64(out, cell.As<double>() + 0.0);  // zero loses its sign
    case kNumeric:
      return AppendDecimal(out, cell.As<Numeric>());
    case kBigNumeric:
      return AppendDecimal(out, BigNumeric::FromCell(cell));
    case kString:
    case kBytes:
    case kJson:
      out += cell.text();
      return;
    case kDate:
      return AppendDate(out, cell.As<Date>());
    case kTime:
      return AppendTime(out, cell.As<Time>());
    case kDatetime:
      return AppendDatetime(out, cell.As<Datetime>());
    case kTimestamp:
      return AppendTimestamp(out, cell.As<Timestamp>());
    case kInterval:
      return AppendInterval(out, cell.As<Interval>());
    case kGeography:
      return AppendWkt(out, cell.text());
    case kRange:
      return AppendRange(out, cell.As<Range>(), cell.type().element().kind());
    case kArray:
    case kStruct:
      break;
  }
  TARN_ASSERT(!"only scalars have a text form");
}

}  // namespace tarn
