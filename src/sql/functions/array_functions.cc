#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> ArrayFunctions() { return {}; }

}  // namespace tarn::sql
