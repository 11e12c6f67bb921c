// What the first rows of a CSV file show: its delimiter, its header and where its data starts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/source.h"
#include "formats/text/csv_splitter.h"

namespace tarn::formats {

struct CsvLayout {
  CsvDialect dialect;
  size_t start = 0;  // the offset of the first record of data
  // For each of the file's columns, the position in the schema that it loads into, if any.
  std::vector<std::optional<size_t>> targets;
  char decimal_mark = 0;  // as in ValueOptions
};

Result<CsvLayout> FindCsvLayout(const SourceFile& file, const SourceOptions& options,
                                const Schema& schema, ReadReport& report);

}  // namespace tarn::formats
