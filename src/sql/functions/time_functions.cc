#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> TimeFunctions() { return {}; }

}  // namespace tarn::sql
