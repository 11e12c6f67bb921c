#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> SearchFunctions() { return {}; }

}  // namespace tarn::sql
