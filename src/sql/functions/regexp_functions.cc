#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> RegexpFunctions() { return {}; }

}  // namespace tarn::sql
