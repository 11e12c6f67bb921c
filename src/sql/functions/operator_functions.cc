#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> OperatorFunctions() { return {}; }

}  // namespace tarn::sql
