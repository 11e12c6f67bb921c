#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> RangeFunctions() { return {}; }

}  // namespace tarn::sql
