// Numbering and navigation functions, which need an OVER clause.
#include "sql/functions/aggregate_row.h"
#include "sql/functions/families.h"
#include "values/aggregate/aggregates.h"
#include "values/cast.h"
#include "values/geography/kernels.h"
#include "values/search/kernels.h"

namespace tarn::sql {
namespace {

using Arguments = std::span<const CheckedArgument>;

constexpr int64_t kAny = std::numeric_limits<int64_t>::max();

Status CheckBuckets(Arguments arguments, Type& /*result*/) {
  return CheckIntegerArgument(arguments[0], 1, kAny,
                              "The N value (number of buckets) for the NTILE function");
}

Status CheckOffset(Arguments arguments, Type& /*result*/) {
  return CheckIntegerArgument(arguments[1], 0, kAny, "The offset to the function LEAD or LAG");
}

Status CheckPosition(Arguments arguments, Type& /*result*/) {
  return CheckIntegerArgument(arguments[1], 1, kAny, "The N value for the NthValue function");
}

Status CheckPercentile(Arguments arguments, Type& /*result*/) {
  const Value* percentile = arguments[1].constant;
  if (percentile == nullptr) return Ok();
  if (percentile->is_null()) return QueryError("The percentile argument must be non-NULL");
  TARN_TRY(const Value zero, CastValue(Value::Int64(0), percentile->type()));
  TARN_TRY(const Value one, CastValue(Value::Int64(1), percentile->type()));
  if (Compare(percentile->cell(), zero.cell()) >= 0 &&
      Compare(percentile->cell(), one.cell()) <= 0) {
    return Ok();
  }
  return QueryError("The percentile argument must be in [0, 1]");
}

Status CheckClusters(Arguments arguments, Type& /*result*/) {
  const Value* epsilon = arguments[1].constant;
  if (epsilon != nullptr && (epsilon->is_null() || !(epsilon->cell().As<double>() >= 0))) {
    return QueryError("The epsilon of ST_CLUSTERDBSCAN must be a non-negative number");
  }
  return CheckIntegerArgument(arguments[2], 0, kAny, "The minimum_geographies of ST_CLUSTERDBSCAN");
}

Status CheckDictionary(Arguments arguments, Type& /*result*/) {
  TARN_CHECK(CheckIntegerArgument(arguments[1], 0, 1 << 20, "The max_distinct_tokens of TF_IDF"));
  return CheckIntegerArgument(arguments[2], 0, kAny, "The frequency_threshold of TF_IDF");
}

template <typename Definition>
constexpr Function WindowRow(std::string_view names, std::string_view signature,
                             const Definition& definition, uint32_t traits, Check check = nullptr) {
  Function row = AggregateRow(names, signature, definition, traits, check);
  row.kind = FunctionKind::kWindow;
  return row;
}

constexpr uint32_t kRanks = kOverNeedsOrder | kOverWithoutFrame;
constexpr uint32_t kNavigates = kOverNeedsOrder | kTakesNullHandling | kKeepsCollation;
constexpr uint32_t kWhole = kOverWithoutOrder | kOverWithoutFrame | kTakesNullHandling;
constexpr uint32_t kPicks = kWhole | kNeedsOrder | kKeepsCollation;
constexpr std::string_view kShift = "(T, const INT64 = 1, const T = NULL) -> T";

using aggregates::kPercentileCont;
using aggregates::kPercentileDisc;

constexpr Function kFunctions[] = {
    {"ST_CLUSTERDBSCAN",
     "(GEOGRAPHY, const FLOAT64, const INT64) -> INT64",
     geography_kernels::ClusterDbscan,
     kOverWithoutFrame,
     {},
     CheckClusters,
     FunctionKind::kWindow},
    {"TF_IDF",
     "(ARRAY<STRING>, const INT64 = 32000, const INT64 = 5) -> "
     "ARRAY<STRUCT<term STRING, tf_idf FLOAT64>>",
     search_kernels::TfIdf,
     kOverWithoutOrder | kOverWithoutFrame,
     {},
     CheckDictionary,
     FunctionKind::kWindow},
    WindowRow("ROW_NUMBER", "() -> INT64", "row_number", kOverWithoutFrame),
    WindowRow("RANK", "() -> INT64", "rank", kRanks),
    WindowRow("DENSE_RANK", "() -> INT64", "dense_rank", kRanks),
    WindowRow("PERCENT_RANK", "() -> FLOAT64", "percent_rank", kRanks),
    WindowRow("CUME_DIST", "() -> FLOAT64", "cume_dist", kRanks),
    WindowRow("NTILE", "(const INT64) -> INT64", "ntile", kRanks, CheckBuckets),

    WindowRow("LAG", kShift, "lag", kRanks | kKeepsCollation, CheckOffset),
    WindowRow("LEAD", kShift, "lead", kRanks | kKeepsCollation, CheckOffset),
    WindowRow("FIRST_VALUE", "(T) -> T", "first_value", kNavigates),
    WindowRow("LAST_VALUE", "(T) -> T", "last_value", kNavigates),
    WindowRow("NTH_VALUE", "(T, const INT64) -> T", "nth_value", kNavigates, CheckPosition),

    WindowRow("PERCENTILE_CONT", "(FLOAT64, const FLOAT64) -> FLOAT64", kPercentileCont, kWhole,
              CheckPercentile),
    WindowRow("PERCENTILE_CONT", "(INT64, const FLOAT64) -> FLOAT64", kPercentileCont, kWhole,
              CheckPercentile),
    WindowRow("PERCENTILE_CONT", "(NUMERIC, const NUMERIC) -> NUMERIC", kPercentileCont, kWhole,
              CheckPercentile),
    WindowRow("PERCENTILE_CONT", "(BIGNUMERIC, const BIGNUMERIC) -> BIGNUMERIC", kPercentileCont,
              kWhole, CheckPercentile),
    WindowRow("PERCENTILE_DISC", "(T, const FLOAT64) -> T", kPercentileDisc, kPicks,
              CheckPercentile),
    WindowRow("PERCENTILE_DISC", "(T, const NUMERIC) -> T", kPercentileDisc, kPicks,
              CheckPercentile),
    WindowRow("PERCENTILE_DISC", "(T, const BIGNUMERIC) -> T", kPercentileDisc, kPicks,
              CheckPercentile),
};

}  // namespace

std::span<const Function> WindowFunctions() { return kFunctions; }

}  // namespace tarn::sql
