// The check of a function that compares characters and cannot honour a collation.
#pragma once

#include "sql/functions/function.h"

namespace tarn::sql {

inline Status RefuseCollation(std::span<const CheckedArgument> arguments, Type& /*result*/) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].type.collated()) continue;
    return QueryError(
        "Collation is not allowed on argument {} ('und:ci'). Use COLLATE(arg, '') to remove "
        "collation",
        i + 1);
  }
  return Ok();
}

}  // namespace tarn::sql
