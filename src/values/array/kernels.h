// The kernels of the array functions and the subscript operators.
#pragma once

#include "values/kernel.h"

namespace tarn::array_kernels {

// BigQuery's limit on what GENERATE_ARRAY and its kin produce.
inline constexpr size_t kMaxGeneratedElements = 1'048'576;

using Signature = Result<Column>(const KernelCall& call);

Signature Offset, Ordinal, SafeOffset, SafeOrdinal, First, Last;
Signature Length, Concat, Reverse, Slice, ToString, Generate;

}  // namespace tarn::array_kernels
