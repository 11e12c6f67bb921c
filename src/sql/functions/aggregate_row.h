// Shorthand for the catalogue's tables of aggregate and window functions.
#pragma once

#include "sql/functions/function.h"

namespace tarn::sql {

using Check = decltype(Function::check);

// An aggregate that `kernel` defines.
constexpr Function AggregateRow(std::string_view names, std::string_view signature,
                                const AggregateKernel& kernel, uint32_t traits,
                                Check check = nullptr) {
  return {names, signature, nullptr, traits, {}, check, FunctionKind::kAggregate, &kernel};
}

// An aggregate that lowering builds on the engine's own, whose bare name is `native`.
constexpr Function AggregateRow(std::string_view names, std::string_view signature,
                                std::string_view native, uint32_t traits, Check check = nullptr) {
  return {names, signature, nullptr, traits, native, check, FunctionKind::kAggregate};
}

// Fails unless `argument`, if it is a constant, is an INT64 from `least` to `most`. `what` starts
// the message: "The offset of LAG".
Status CheckIntegerArgument(const CheckedArgument& argument, int64_t least, int64_t most,
                            std::string_view what);

}  // namespace tarn::sql
