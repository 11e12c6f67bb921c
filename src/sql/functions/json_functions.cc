#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> JsonFunctions() { return {}; }

}  // namespace tarn::sql
