#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> GeographyFunctions() { return {}; }

}  // namespace tarn::sql
