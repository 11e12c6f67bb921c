#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> AggregateFunctions() { return {}; }

}  // namespace tarn::sql
