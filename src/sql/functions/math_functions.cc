#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> MathFunctions() { return {}; }

}  // namespace tarn::sql
