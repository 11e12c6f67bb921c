// Reading a text file as records: expanded, decoded, cut into chunks and parsed on all cores.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/source.h"
#include "formats/text/values.h"

namespace tarn::formats {

// How many rows autodetection looks at.
inline constexpr size_t kSampledRows = 500;

// A file's text as UTF-8, without a byte-order mark. Gzip is expanded. Text that is declared to be
// UTF-8 is passed on unchecked.
class TextInput {
 public:
  TextInput(ReadableFilePtr file, const SourceOptions& options);
  ~TextInput();

  // Appends until `text` has at least `size` bytes, or the file ends.
  Status Fill(std::string& text, size_t size);
  bool at_end() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Whole lines from the start of a file: about a megabyte, or all of it.
struct TextHead {
  std::string text;
  bool is_whole_file = false;
};
Result<TextHead> ReadHead(const SourceFile& file, const SourceOptions& options);

// The length of the longest prefix that is whole lines, if more text may follow.
size_t WholeLines(std::string_view text);
// The number of line ends, of any kind.
int64_t CountLines(std::string_view text);

// For text that is not valid UTF-8.
inline constexpr std::string_view kWrongEncoding =
    "The text is not valid UTF-8; set encoding to the one that the file was saved in (ISO-8859-1, "
    "UTF-16LE, UTF-16BE, UTF-32LE or UTF-32BE).";

struct ParsedChunk {
  struct Problem {
    size_t offset;  // of the record, in the chunk
    std::string message;
  };

  void Reject(size_t offset, std::string message) {
    if (problems.size() < ReadReport::kMostProblems)
      problems.push_back({offset, std::move(message)});
    ++bad_records;
  }

  Batch batch;
  int64_t bad_records = 0;
  std::vector<Problem> problems;
  Findings findings;
};

// Thread-safe.
class RecordFormat {
 public:
  RecordFormat(const SourceOptions& given, const Schema& wanted) : options(given), schema(wanted) {}
  virtual ~RecordFormat() = default;

  // The length of the longest prefix that is whole records, if more text may follow.
  virtual size_t WholeRecords(std::string_view text) const = 0;
  virtual ParsedChunk Parse(std::string_view records, std::span<const Habits> habits) const = 0;

  const SourceOptions& options;
  const Schema& schema;
};

// Reads the records from byte `start` of the text on.
Status ReadRecords(const SourceFile& file, size_t start, const RecordFormat& format,
                   ReadReport& report, const BatchSink& sink);

// "Unable to parse ..." for a value that ValueReader refused.
std::string UnreadableValue(std::string_view text, const Type& type, const Error& error);

}  // namespace tarn::formats
