// The first rows of a CSV file, under the dialect that they seem to have.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "formats/source.h"
#include "formats/text/csv_splitter.h"

namespace tarn::formats {

struct CsvSample {
  static constexpr size_t kMostColumns = 10'000;

  struct Row {
    std::vector<std::string> cells;  // trimmed
    size_t start = 0;
    size_t end = 0;
    bool malformed = false;

    size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
    std::string_view operator[](size_t i) const {
      return i < cells.size() ? std::string_view(cells[i]) : "";
    }
  };

  CsvDialect dialect;
  bool declares_delimiter = false;  // its first line is Excel's "sep=;"
  // Of the rows that the options skip, only the last, which may be the header, is here.
  std::vector<Row> rows;
  size_t end = 0;
  size_t width = 0;        // the commonest
  size_t agreeing = 0;     // how many rows have it
  bool all_spaced = true;  // a space was passed before each plain field but a row's first
  // By column, the last row whose text has spaces around it and no quotes.
  std::map<size_t, size_t> padded;
};

// `text` is whole lines, and `columns` the schema's width, or 0 if there is none.
CsvSample SampleCsv(std::string_view text, const SourceOptions& options, size_t columns,
                    ReadReport& report);

}  // namespace tarn::formats
