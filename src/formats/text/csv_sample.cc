#include "formats/text/csv_sample.h"

#include "formats/text/records.h"
#include "values/text/utf8.h"

namespace tarn::formats {
namespace {

constexpr size_t kMostSniffedBytes = 512 << 10;

void AddRow(const CsvSplitter& splitter, CsvSample& sample) {
  CsvSample::Row row{.start = splitter.start(),
                     .end = splitter.end(),
                     .malformed = splitter.fault() != CsvSplitter::Fault::kNone};
  for (const CsvField& field : splitter.fields()) {
    if (row.cells.size() > CsvSample::kMostColumns) break;
    const std::string_view cell = TrimSpace(field.text);
    if (!field.quoted && !cell.empty() && cell.size() < field.text.size())
      sample.padded[row.cells.size()] = sample.rows.size();
    const bool plain = !row.cells.empty() && !field.quoted && !field.text.empty();
    sample.all_spaced &= !plain || *(field.text.data() - 1) == ' ';
    row.cells.emplace_back(cell);
  }
  sample.rows.push_back(std::move(row));
}

CsvSample SampleWith(std::string_view text, const SourceOptions& options, std::string delimiter,
                     bool spaced = false) {
  const CsvOptions& csv = options.csv;
  const bool newlines = csv.quoted_newlines.value_or(options.values.lenient || options.autodetect);
  CsvSample sample{.dialect = {std::move(delimiter), csv.quote, newlines, spaced}};
  CsvSplitter splitter(sample.dialect, text);
  for (int64_t i = 1; i < csv.skipped_rows.value_or(0) && splitter.Next();) ++i;
  while (sample.rows.size() <= kSampledRows && splitter.Next()) AddRow(splitter, sample);
  sample.end = splitter.end();
  std::map<size_t, size_t> widths;
  for (const CsvSample::Row& row : sample.rows) {
    if (row.filled() > 0 && !row.malformed) ++widths[row.cells.size()];
  }
  for (const auto& [cells, count] : widths) {
    if (count >= sample.agreeing) std::tie(sample.width, sample.agreeing) = std::pair(cells, count);
  }
  return sample;
}

// The sniffer takes a comma for the delimiter of "a;1,5" and of "1;Oban, Argyll", so it is not
// shown those that may belong to a number or to prose. Nor does it need to judge the encoding.
std::string ForSniffer(std::string_view lines) {
  if (lines.size() > kMostSniffedBytes)
    lines = lines.substr(0, WholeLines(lines.substr(0, kMostSniffedBytes)));
  std::string shown(lines);
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool inner_comma =
        lines[i] == ',' && i > 0 && i + 1 < lines.size() &&
        (lines[i + 1] == ' ' || (IsAsciiDigit(lines[i - 1]) && IsAsciiDigit(lines[i + 1])));
    if (inner_comma || !IsAscii(lines[i]) || lines[i] == '\0') shown[i] = '_';
  }
  return shown;
}

// The sample under the sniffer's delimiter, if that serves at least as well as `commas` does.
std::optional<CsvSample> Sniff(std::string_view text, const SourceOptions& options, size_t columns,
                               const CsvSample& commas) {
  const bool lenient = options.values.lenient;
  const bool fits = commas.width == columns && 2 * commas.agreeing > commas.rows.size();
  const bool settled = !options.autodetect && (!lenient || fits || columns == 1);
  if (settled || options.csv.find_delimiter == nullptr || commas.rows.empty()) return std::nullopt;
  const std::string_view others = lenient ? "\t|;" : "\t|";  // BigQuery detects no semicolons
  const std::string_view lines = text.substr(0, commas.end).substr(commas.rows[0].start);
  if (lines.find_first_of(others) == kNotFound) return std::nullopt;
  const std::optional<char> found =
      options.csv.find_delimiter(ForSniffer(lines), options.csv.quote);
  if (!found || others.find(*found) == kNotFound) return std::nullopt;
  // The sniffer names any delimiter that occurs, even in one row of a single column.
  CsvSample sample = SampleWith(text, options, {*found});
  const auto merit = [&](const CsvSample& of) {
    return std::pair(of.width == columns, of.width > 1 ? of.agreeing : 0);
  };
  if (sample.width < 2 || merit(sample) < merit(commas)) return std::nullopt;
  return sample;
}

}  // namespace

CsvSample SampleCsv(std::string_view text, const SourceOptions& options, size_t columns,
                    ReadReport& report) {
  const bool lenient = options.values.lenient;
  const bool declared = lenient && text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  if (declared || options.csv.delimiter) {
    CsvSample sample = SampleWith(
        text, options, options.csv.delimiter.value_or(declared ? std::string(1, text[4]) : ""));
    sample.declares_delimiter = declared;
    return sample;
  }
  CsvSample best = SampleWith(text, options, ",");
  if (std::optional<CsvSample> sniffed = Sniff(text, options, columns, best)) {
    best = *std::move(sniffed);
    if (best.dialect.delimiter == ";" || !options.autodetect)
      report.tolerated.insert("a delimiter other than fieldDelimiter's default");
  }
  if (!lenient || text.find(best.dialect.delimiter + " ") == kNotFound) return best;
  CsvSample spaced = SampleWith(text, options, best.dialect.delimiter, true);
  if (!spaced.all_spaced || spaced.width < 2 || spaced.agreeing < 2) return best;
  report.tolerated.insert("a space after each delimiter");
  return spaced;
}

}  // namespace tarn::formats
