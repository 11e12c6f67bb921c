// From the names in files to the names of columns.
#pragma once

#include <string>
#include <string_view>

#include "formats/source.h"

namespace tarn::formats {

// `name` under the options' character map. It may still be one that a table refuses.
std::string ColumnName(std::string_view name, const SourceOptions& options,
                       ReadReport* report = nullptr);

// What two spellings of one name have in common: "Unit Price " and "unit_price".
std::string LooseName(std::string_view name);

// A file's text made fit for a message: valid UTF-8, and cut to about `most` bytes.
std::string Printable(std::string_view text, size_t most = 100);

}  // namespace tarn::formats
