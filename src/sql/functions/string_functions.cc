#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> StringFunctions() { return {}; }

}  // namespace tarn::sql
