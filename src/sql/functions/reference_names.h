// The names in BigQuery's reference of functions, whether or not Tarn has them.
#pragma once

#include <string_view>
#include <vector>

namespace tarn::sql {

// In upper case and in order, table functions included and the ML and AI families left out.
std::vector<std::string_view> ReferenceFunctionNames();

// True if BigQuery has a built-in function of this name, in any letter case. A call to one that
// Tarn lacks is `notImplemented` rather than a mistake.
bool IsBigQueryFunction(std::string_view name);

}  // namespace tarn::sql
