// The collation 'und:ci': Unicode's root order, blind to letter case but not to accents.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "values/kernel.h"

namespace tarn {

// (STRING) -> BYTES. Keys compare, byte by byte, as their strings do under the collation.
Result<Column> CollationKeyKernel(const KernelCall& call);
void AppendCollationKey(std::string& out, std::string_view text);

// Negative, zero or positive, as `a` sorts before, with or after `b`.
int CompareCollated(std::string_view a, std::string_view b);

// Bytes [begin, end) of a text.
struct TextSpan {
  size_t begin;
  size_t end;
};

// Every part of `text` that equals `part` under the collation, in order, overlapping ones
// included. A `part` that equals the empty string has none.
std::vector<TextSpan> FindCollated(std::string_view text, std::string_view part);

// True if the collation sees nothing in `text`: it is empty, or all control characters, say.
inline bool IsIgnorable(std::string_view text) { return CompareCollated(text, "") == 0; }

}  // namespace tarn
