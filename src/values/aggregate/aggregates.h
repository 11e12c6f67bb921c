// The kernels of GoogleSQL's aggregate functions, named as those are. Each takes the function's
// arguments in order.
#pragma once

#include "values/aggregate/aggregate_kernel.h"

namespace tarn::aggregates {

// ---- sums.cc. A sum may pass its type's range on the way, but not at the end. ----

extern const AggregateKernel kSumFloat64, kSumNumeric, kSumBigNumeric, kSumInterval;
extern const AggregateKernel kAvgFloat64, kAvgNumeric, kAvgBigNumeric, kAvgInterval;

// ---- statistics.cc ----

struct StatisticKernels {
  AggregateKernel var_pop, var_samp, stddev_pop, stddev_samp, covar_pop, covar_samp, corr;
};
extern const StatisticKernels kFloatStatistics;    // of INT64 or FLOAT64
extern const StatisticKernels kDecimalStatistics;  // of NUMERIC or BIGNUMERIC, in exact arithmetic
// CORR, several times faster, of numbers whose squares add up to a finite double.
extern const AggregateKernel kModestCorrelation;

// ---- quantiles.cc. These count NULL as the least value. ----

extern const AggregateKernel kApproxQuantiles, kPercentileCont, kPercentileDisc;

// ---- top_values.cc ----

extern const AggregateKernel kApproxTopCount, kApproxTopSum;

// ---- hyperloglog.cc ----

extern const AggregateKernel kApproxCountDistinct, kHllInit, kHllMerge, kHllMergePartial;
Result<Column> HllExtract(const KernelCall& call);

// ---- kll.cc. The type of the input, or of the result, tells INT64 from FLOAT64. ----

extern const AggregateKernel kKllInit, kKllMerge, kKllMergePartial;
// A list of quantiles if the result is an ARRAY, as with kKllMerge, and otherwise one.
Result<Column> KllExtract(const KernelCall& call);

}  // namespace tarn::aggregates
