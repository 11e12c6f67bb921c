#include "sql/functions/families.h"

namespace tarn::sql {

std::span<const Function> CryptoFunctions() { return {}; }

}  // namespace tarn::sql
