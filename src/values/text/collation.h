// The collation 'und:ci': Unicode's root order, blind to letter case but not to accents.
#pragma once

#include <string>
#include <string_view>

#include "values/kernel.h"

namespace tarn {

// (STRING) -> BYTES. Keys compare, byte by byte, as their strings do under the collation.
Result<Column> CollationKeyKernel(const KernelCall& call);
void AppendCollationKey(std::string& out, std::string_view text);

// Negative, zero or positive, as `a` sorts before, with or after `b`.
int CompareCollated(std::string_view a, std::string_view b);

}  // namespace tarn
