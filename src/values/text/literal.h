// Values as SQL text.
#pragma once

#include <string>
#include <string_view>

#include "values/column.h"

namespace tarn {

// Appends `cell`, which may be NULL, as FORMAT's %T writes it: an expression for the same value,
// such as `"a"`, `DATE "2020-01-31"` or `[1, NULL]`. NULLs and empty arrays carry no type.
void AppendLiteral(std::string& out, Cell cell);
std::string ToLiteral(Cell cell);

// Appends `cell` as FORMAT's %t writes it: like a literal, without quotes or type names.
void AppendPrintable(std::string& out, Cell cell);

// `text` as a STRING literal, in double quotes unless single ones save escaping.
std::string QuoteString(std::string_view text);

}  // namespace tarn
