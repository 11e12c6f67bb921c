// The `matchGlob` patterns of objects.list.
#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"

namespace tarn::api::gcs {

// `?` and `*` stop at a slash and `**` does not; `[a-c]`, `[!a]`, `{one,two}` and `\` are as in a
// shell.
Result<std::function<bool(std::string_view name)>> CompileGlob(std::string_view glob);

}  // namespace tarn::api::gcs
