// The functions of RANGE values.
#include "values/row_kernel.h"
#include "values/time/calendar.h"
#include "values/time/kernels.h"
#include "values/time/time_text.h"

namespace tarn::time_kernels {
namespace {

Result<Range> FromBounds(std::optional<Cell> start, std::optional<Cell> end) {
  const auto bound = [](std::optional<Cell> cell) {
    return cell ? std::optional(cell->integer()) : std::nullopt;
  };
  return CheckedRange(bound(start), bound(end));
}

template <bool kStart>
Status AppendBound(ColumnBuilder& out, Range range) {
  if (const std::optional<int64_t> bound = kStart ? range.start() : range.end()) {
    out.AppendInteger(*bound);
  } else {
    out.AppendNull();
  }
  return Ok();
}

bool Contains(Range outer, Cell inner) {
  if (inner.kind() != TypeKind::kRange) {
    return outer.lowest() <= inner.integer() && inner.integer() < outer.highest();
  }
  const auto& range = inner.As<Range>();
  return outer.lowest() <= range.lowest() && range.highest() <= outer.highest();
}

bool Overlap(Range a, Range b) { return a.lowest() < b.highest() && b.lowest() < a.highest(); }

Result<Range> Intersect(Cell first, Range b) {
  const auto& a = first.As<Range>();
  if (Overlap(a, b)) {
    return Range(std::max(a.lowest(), b.lowest()), std::min(a.highest(), b.highest()));
  }
  std::string both;
  AppendRange(both, a, first.type().element().kind());
  both += " and ";
  AppendRange(both, b, first.type().element().kind());
  return QueryError("Provided RANGE inputs: {} do not overlap. Use RANGE_OVERLAPS to check first",
                    both);
}

Status CheckStep(Interval step, TypeKind element) {
  const auto refuse = [](std::string_view why) {
    return QueryError("GENERATE_RANGE_ARRAY requires a step {}", why);
  };
  if (step.months < 0 || step.days < 0 || step.micros < 0 || step.TotalMicros() == 0) {
    return refuse("that is positive");
  }
  if (step.months != 0 && (step.days != 0 || step.micros != 0)) {
    return refuse("with either a Y-M part or a D H:M:S part");
  }
  if (element == TypeKind::kDate && step.micros != 0)
    return refuse("without a H:M:S part for DATE");
  if (element == TypeKind::kTimestamp && step.months != 0) {
    return refuse("without a Y-M part for TIMESTAMP");
  }
  return Ok();
}

Status Split(ColumnBuilder& out, Cell whole, Interval step, bool keep_partial) {
  const TypeKind element = whole.type().element().kind();
  const auto& range = whole.As<Range>();
  TARN_CHECK(CheckStep(step, element));
  if (!range.start() || !range.end()) {
    return QueryError("GENERATE_RANGE_ARRAY cannot split a RANGE with an UNBOUNDED end");
  }
  const Micros unit = element == TypeKind::kDate ? kDay : 1;
  const Micros last = range.highest() * unit;
  size_t room = kMaxValueBytes / sizeof(Range);
  for (Micros start = range.lowest() * unit; start < last;) {
    const Micros end = AddInterval(start, step).value_or(last + 1);
    if (end > last && !keep_partial) break;
    if (room-- == 0) return QueryError("GENERATE_RANGE_ARRAY produced too many elements");
    out.child(0).Append(Range(start / unit, std::min(end, last) / unit));
    start = end;
  }
  out.CloseNested();
  return Ok();
}

}  // namespace

Result<Column> MakeRange(const KernelCall& call) { return RowKernel<FromBounds>(call); }
Result<Column> RangeStart(const KernelCall& call) { return RowKernel<AppendBound<true>>(call); }
Result<Column> RangeEnd(const KernelCall& call) { return RowKernel<AppendBound<false>>(call); }
Result<Column> RangeContains(const KernelCall& call) { return RowKernel<Contains>(call); }
Result<Column> RangeOverlaps(const KernelCall& call) { return RowKernel<Overlap>(call); }
Result<Column> RangeIntersect(const KernelCall& call) { return RowKernel<Intersect>(call); }
Result<Column> GenerateRangeArray(const KernelCall& call) { return RowKernel<Split>(call); }

}  // namespace tarn::time_kernels
