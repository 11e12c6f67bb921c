#include "values/array/kernels.h"

#include <cmath>

#include "values/number/decimal.h"
#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn::array_kernels {
namespace {

using std::string_view;

template <int64_t kFirstIndex>
std::optional<Cell> ElementOrNull(Cell array, int64_t index) {
  const uint64_t offset = static_cast<uint64_t>(index) - kFirstIndex;
  return offset < array.length() ? std::optional(array[offset]) : std::nullopt;
}

template <int64_t kFirstIndex>
Result<Cell> Element(Cell array, int64_t index) {
  if (const std::optional<Cell> element = ElementOrNull<kFirstIndex>(array, index)) return *element;
  return QueryError("Array index {} is out of bounds ({})", index,
                    index < kFirstIndex ? "underflow" : "overflow");
}

Result<Cell> FirstElement(Cell array) {
  if (array.length() > 0) return array[0];
  return QueryError("ARRAY_FIRST cannot get the first element of an empty array");
}

Result<Cell> LastElement(Cell array) {
  if (array.length() > 0) return array[array.length() - 1];
  return QueryError("ARRAY_LAST cannot get the last element of an empty array");
}

int64_t LengthOf(Cell array) { return static_cast<int64_t>(array.length()); }

Status AppendConcatenated(ColumnBuilder& out, Rest arrays) {
  size_t bytes = 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].is_null()) {
      out.AppendNull();
      return Ok();
    }
    // NULL elements have no logical size, yet take room.
    bytes += std::max<size_t>(LogicalBytes(arrays[i]), arrays[i].length() * sizeof(int64_t));
  }
  if (bytes > kMaxValueBytes) return ValueTooLarge();
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Cell array = arrays[i];
    for (size_t j = 0; j < array.length(); ++j) out.child(0).AppendCell(array[j]);
  }
  out.CloseNested();
  return Ok();
}

Status AppendReversed(ColumnBuilder& out, Cell array) {
  for (size_t i = array.length(); i > 0; --i) out.child(0).AppendCell(array[i - 1]);
  out.CloseNested();
  return Ok();
}

Status AppendSlice(ColumnBuilder& out, Cell array, int64_t first, int64_t last) {
  const int64_t length = LengthOf(array);
  const auto from_start = [&](int64_t offset) { return offset < 0 ? offset + length : offset; };
  last = std::min(from_start(last), length - 1);
  for (int64_t i = std::max<int64_t>(from_start(first), 0); i <= last; ++i) {
    out.child(0).AppendCell(array[i]);
  }
  out.CloseNested();
  return Ok();
}

// NULL elements are left out unless `null_text` has an argument to stand for them.
Result<std::optional<string_view>> Joined(Cell array, string_view delimiter, Rest null_text) {
  if (null_text.size() > 0 && null_text[0].is_null()) return std::nullopt;
  std::string& out = RowBuffer();
  string_view separator;
  for (size_t i = 0; i < array.length(); ++i) {
    if (array[i].is_null() && null_text.size() == 0) continue;
    out.append(separator).append((array[i].is_null() ? null_text[0] : array[i]).text());
    if (out.size() > kMaxValueBytes) return ValueTooLarge();
    separator = delimiter;
  }
  return string_view(out);
}

// These give nothing past the type's range.
std::optional<int64_t> After(int64_t value, int64_t step) {
  return __builtin_add_overflow(value, step, &value) ? std::nullopt : std::optional(value);
}
std::optional<double> After(double value, double step) { return value + step; }
template <typename Decimal>
std::optional<Decimal> After(Decimal value, Decimal step) {
  const Result<Decimal> sum = Add(value, step);
  return sum.ok() ? std::optional(*sum) : std::nullopt;
}

template <typename T>
Status AppendSequence(ColumnBuilder& out, T start, T end, T step) {
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(start) || std::isnan(end)) {
      return QueryError("Sequence start and end must be numbers, not NaN.");
    }
    if (std::isnan(step)) return QueryError("Sequence step cannot be NaN.");
    if (std::isinf(step)) return QueryError("Sequence step cannot be +/-inf.");
  }
  if (step == T{}) return QueryError("Sequence step cannot be 0.");
  const bool rising = step > T{};
  size_t room = kMaxGeneratedElements;
  for (std::optional<T> value = start; value && (rising ? *value <= end : *value >= end);
       value = After(*value, step)) {
    if (room-- == 0) return QueryError("GENERATE_ARRAY produced too many elements");
    TARN_CHECK(row_kernel::Write(out.child(0), *value));
  }
  out.CloseNested();
  return Ok();
}

}  // namespace

Result<Column> Offset(const KernelCall& call) { return RowKernel<Element<0>>(call); }
Result<Column> Ordinal(const KernelCall& call) { return RowKernel<Element<1>>(call); }
Result<Column> SafeOffset(const KernelCall& call) { return RowKernel<ElementOrNull<0>>(call); }
Result<Column> SafeOrdinal(const KernelCall& call) { return RowKernel<ElementOrNull<1>>(call); }
Result<Column> First(const KernelCall& call) { return RowKernel<FirstElement>(call); }
Result<Column> Last(const KernelCall& call) { return RowKernel<LastElement>(call); }
Result<Column> Length(const KernelCall& call) { return RowKernel<LengthOf>(call); }
Result<Column> Concat(const KernelCall& call) { return RowKernel<AppendConcatenated>(call); }
Result<Column> Reverse(const KernelCall& call) { return RowKernel<AppendReversed>(call); }
Result<Column> Slice(const KernelCall& call) { return RowKernel<AppendSlice>(call); }
Result<Column> ToString(const KernelCall& call) { return RowKernel<Joined>(call); }

Result<Column> Generate(const KernelCall& call) {
  switch (call.result_type.element().kind()) {
    case TypeKind::kInt64:
      return RowKernel<AppendSequence<int64_t>>(call);
    case TypeKind::kNumeric:
      return RowKernel<AppendSequence<Numeric>>(call);
    case TypeKind::kBigNumeric:
      return RowKernel<AppendSequence<BigNumeric>>(call);
    default:
      return RowKernel<AppendSequence<double>>(call);
  }
}

}  // namespace tarn::array_kernels
