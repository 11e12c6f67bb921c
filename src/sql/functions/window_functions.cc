#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> WindowFunctions() { return {}; }

}  // namespace tarn::sql
