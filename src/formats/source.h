// Reading the files of loads and external tables, whatever their format.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "formats/columnar.h"
#include "formats/file_options.h"
#include "values/schema.h"
#include "values/time/format_model.h"

namespace tarn::formats {

enum class FileFormat { kCsv, kJson, kParquet, kAvro, kOrc };

// How text spells values.
struct ValueOptions {
  // Takes the spellings of people and spreadsheets too, and refuses what BigQuery would garble.
  bool lenient = false;
  // The decimal mark that the file's first rows show, for the columns that show none; or 0.
  char decimal_mark = 0;
  Zone zone;
  // For DATE, TIME, DATETIME and TIMESTAMP, in that order. One that is set is the only spelling.
  std::array<std::optional<TimeFormatModel>, 4> formats;
};

// The delimiter that whole `lines` of ASCII seem to have. It lives in a higher layer, with DuckDB.
using DelimiterFinder = std::optional<char> (*)(std::string_view lines, std::optional<char> quote);

// What is unset is worked out from each file, as far as the mode allows.
struct CsvOptions {
  std::optional<std::string> delimiter;
  DelimiterFinder find_delimiter = nullptr;  // without one, an unset delimiter is a comma
  std::optional<char> quote = '"';
  std::optional<int64_t> skipped_rows;
  std::optional<bool> quoted_newlines;
  std::optional<bool> match_by_name;
  bool jagged_rows = false;
  bool control_characters = false;
  std::vector<std::string> null_markers = {""};
};

// `columnNameCharacterMap`.
enum class NameMap { kUnset, kStrict, kV1, kV2 };

struct SourceOptions {
  FileFormat format = FileFormat::kCsv;
  bool autodetect = false;
  bool ignore_unknown_values = false;
  int64_t max_bad_records = 0;
  std::string encoding = "UTF-8";
  bool geojson = false;
  size_t memory_bytes = SIZE_MAX;  // about how much reading ahead may take
  NameMap names = NameMap::kUnset;
  CsvOptions csv;
  ValueOptions values;
  SchemaOptions schema;

  bool is_text() const { return format == FileFormat::kCsv || format == FileFormat::kJson; }
  bool is_columnar() const { return format == FileFormat::kParquet || format == FileFormat::kOrc; }
};

struct SourceFile {
  std::string name;  // for messages; empty for an upload
  ReadableFilePtr bytes;
};

// What reading met, over all the files of a job.
struct ReadReport {
  static constexpr size_t kMostProblems = 5;

  int64_t rows = 0;
  int64_t bad_records = 0;
  std::vector<std::string> problems;     // of the first bad records, each with its place
  std::set<std::string_view> tolerated;  // what BigQuery would have refused or read otherwise
  std::set<std::string> notes;  // what loaded as in BigQuery, but perhaps not as it was meant
  bool only_header = false;     // the last file whose schema was detected has no row of data
};

// The schema that a file declares or, for CSV and JSON, that its first rows suggest. Empty if a
// text file has no rows. `known`, if not empty, is the schema of the table that it will join.
Result<Schema> DetectSchema(const SourceFile& file, const SourceOptions& options,
                            const Schema& known, ReadReport& report);

// Gives the file's rows to `sink` as columns of `schema`, a few megabytes at a time. `invalid` if
// the file is malformed, or once `report` has more bad records than the options allow.
Status ReadSource(const SourceFile& file, const SourceOptions& options, const Schema& schema,
                  ReadReport& report, const BatchSink& sink);

// Of Parquet or ORC.
Result<std::shared_ptr<ColumnarFile>> OpenColumnar(const SourceFile& file, FileFormat format);

// The position among a file's columns of the one that loads into `field`.
std::optional<size_t> FindSourceColumn(const Schema& in_file, const Field& field,
                                       const SourceOptions& options);

// `invalid` if `in_file` has a field, at any depth, that `wanted` lacks.
Status CheckAllKnown(const Schema& in_file, const Schema& wanted, const SourceOptions& options,
                     const std::string& path = {});

// `error` as BigQuery words a failure to read `file`, if the file is at fault.
Error ReadError(const SourceFile& file, Error error);

}  // namespace tarn::formats
