// Choosing between the variants of a row function by a call's argument types. For .cc files only.
#pragma once

#include <algorithm>

#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn {

inline const Type& ArgumentType(const KernelCall& call, size_t index) {
  return call.arguments[index].column->type;
}

inline bool IsCollated(const KernelCall& call) {
  return std::ranges::any_of(call.arguments, [](const KernelArgument& argument) {
    return argument.column->type.ContainsCollation();
  });
}

// Runs the first function if the first argument is a STRING, and otherwise the second.
template <auto kOnString, auto kOtherwise>
Result<Column> ByType(const KernelCall& call) {
  return ArgumentType(call, 0).Is(TypeKind::kString) ? RowKernel<kOnString>(call)
                                                     : RowKernel<kOtherwise>(call);
}

}  // namespace tarn
