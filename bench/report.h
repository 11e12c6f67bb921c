// Keeps a Markdown page's figures, and its chart, up to date with a run.
#pragma once

#include <string>
#include <string_view>

namespace tarn::bench {

// Puts `tables` in the page at `path`, in place of those that an earlier run left under this
// `label`, or else after all the others. Then draws the page's comparisons with DuckDB, as an SVG
// file of the same name.
void WriteFigures(const std::string& path, std::string_view label, std::string_view tables);

}  // namespace tarn::bench
