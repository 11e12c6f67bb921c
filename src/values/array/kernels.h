// The kernels of the array functions and the subscript operators.
#pragma once

#include "values/kernel.h"

namespace tarn::array_kernels {

using Signature = Result<Column>(const KernelCall& call);

Signature Offset, Ordinal, SafeOffset, SafeOrdinal, First, Last;
Signature Length, Concat, Reverse, Slice, ToString, Generate;

}  // namespace tarn::array_kernels
