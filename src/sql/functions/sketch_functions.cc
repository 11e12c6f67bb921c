// HLL_COUNT and KLL_QUANTILES: summaries, held as BYTES, that can be merged later.
#include "sql/functions/aggregate_row.h"
#include "sql/functions/families.h"
#include "values/aggregate/aggregates.h"

namespace tarn::sql {
namespace {

using namespace aggregates;
using Arguments = std::span<const CheckedArgument>;

Status CheckHllPrecision(Arguments arguments, Type& /*result*/) {
  return CheckIntegerArgument(arguments[1], 10, 24, "The precision of HLL_COUNT.INIT");
}

Status CheckKllPrecision(Arguments arguments, Type& /*result*/) {
  return CheckIntegerArgument(arguments[1], 1, 100'000, "The precision of a KLL sketch");
}

constexpr uint32_t kTraits = kNoOver | kTakesDistinct;

constexpr Function HllInit(std::string_view signature) {
  return AggregateRow("HLL_COUNT.INIT", signature, kHllInit, kTraits, CheckHllPrecision);
}

constexpr Function kFunctions[] = {
    HllInit("(INT64, const INT64 = 15) -> BYTES"),
    HllInit("(NUMERIC, const INT64 = 15) -> BYTES"),
    HllInit("(BIGNUMERIC, const INT64 = 15) -> BYTES"),
    HllInit("(STRING, const INT64 = 15) -> BYTES"),
    HllInit("(BYTES, const INT64 = 15) -> BYTES"),
    AggregateRow("HLL_COUNT.MERGE", "(BYTES) -> INT64", kHllMerge, kTraits),
    AggregateRow("HLL_COUNT.MERGE_PARTIAL", "(BYTES) -> BYTES", kHllMergePartial, kTraits),
    {"HLL_COUNT.EXTRACT", "(BYTES) -> INT64", HllExtract},

    AggregateRow("KLL_QUANTILES.INIT_INT64",
                 "(INT64, const INT64 = 1000, weight => INT64 = 1) -> BYTES", kKllInit, kNoOver,
                 CheckKllPrecision),
    AggregateRow("KLL_QUANTILES.INIT_FLOAT64",
                 "(FLOAT64, const INT64 = 1000, weight => INT64 = 1) -> BYTES", kKllInit, kNoOver,
                 CheckKllPrecision),
    AggregateRow("KLL_QUANTILES.MERGE_PARTIAL", "(BYTES) -> BYTES", kKllMergePartial, kNoOver),
    AggregateRow("KLL_QUANTILES.MERGE_INT64", "(BYTES, const INT64) -> ARRAY<INT64>", kKllMerge,
                 kNoOver),
    AggregateRow("KLL_QUANTILES.MERGE_FLOAT64", "(BYTES, const INT64) -> ARRAY<FLOAT64>", kKllMerge,
                 kNoOver),
    AggregateRow("KLL_QUANTILES.MERGE_POINT_INT64", "(BYTES, const FLOAT64) -> INT64", kKllMerge,
                 kNoOver),
    AggregateRow("KLL_QUANTILES.MERGE_POINT_FLOAT64", "(BYTES, const FLOAT64) -> FLOAT64",
                 kKllMerge, kNoOver),
    {"KLL_QUANTILES.EXTRACT_INT64", "(BYTES, INT64) -> ARRAY<INT64>", KllExtract},
    {"KLL_QUANTILES.EXTRACT_FLOAT64", "(BYTES, INT64) -> ARRAY<FLOAT64>", KllExtract},
    {"KLL_QUANTILES.EXTRACT_POINT_INT64", "(BYTES, FLOAT64) -> INT64", KllExtract},
    {"KLL_QUANTILES.EXTRACT_POINT_FLOAT64", "(BYTES, FLOAT64) -> FLOAT64", KllExtract},
};

}  // namespace

std::span<const Function> SketchFunctions() { return kFunctions; }

}  // namespace tarn::sql
