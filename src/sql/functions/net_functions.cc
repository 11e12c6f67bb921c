#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> NetFunctions() { return {}; }

}  // namespace tarn::sql
