#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> SketchFunctions() { return {}; }

}  // namespace tarn::sql
