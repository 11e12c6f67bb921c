// The catalogue's tables, one .cc file each. A name may have overloads in several families.
#pragma once

#include <span>

#include "sql/functions/function.h"

namespace tarn::sql {

std::span<const Function> OperatorFunctions();  // logic, comparison and conditionals
std::span<const Function> AggregateFunctions();
std::span<const Function> WindowFunctions();
std::span<const Function> SketchFunctions();
std::span<const Function> MathFunctions();  // arithmetic and bitwise operators too
std::span<const Function> TimeFunctions();  // date and interval arithmetic too
std::span<const Function> RangeFunctions();
std::span<const Function> ArrayFunctions();
std::span<const Function> StringFunctions();  // LIKE too
std::span<const Function> RegexpFunctions();
std::span<const Function> JsonFunctions();
std::span<const Function> CryptoFunctions();  // hashes, AEAD and keysets
std::span<const Function> NetFunctions();
std::span<const Function> SearchFunctions();
std::span<const Function> GeographyFunctions();

}  // namespace tarn::sql
