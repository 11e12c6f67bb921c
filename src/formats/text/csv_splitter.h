// Splitting CSV text into records and fields, by BigQuery's rules.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::formats {

struct CsvDialect {
  std::string delimiter = ",";
  std::optional<char> quote = '"';
  bool quoted_newlines = false;
  bool spaced = false;  // a space after a delimiter is part of it
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

// A record ends at a line feed, a carriage return or both. A quote opens only at the start of a
// field, is doubled to stand for itself, and must close at the field's end.
class CsvSplitter {
 public:
  enum class Fault { kNone, kUnclosedQuote, kDataAfterQuote };

  // `dialect` and `text` must outlive this.
  CsvSplitter(const CsvDialect& dialect, std::string_view text);

  // The length of the longest prefix of `text` that is whole records, if more text may follow.
  static size_t WholeRecords(const CsvDialect& dialect, std::string_view text);

  // Moves to the next record; false at the end.
  bool Next();

  // These describe the record until Next is called again. An empty line has one empty field.
  const std::vector<CsvField>& fields() const { return fields_; }
  Fault fault() const { return fault_; }
  bool spans_lines() const { return spans_lines_; }
  size_t start() const { return start_ - text_.data(); }
  size_t end() const { return at_ - text_.data(); }

 private:
  void ReadPlain();
  void ReadQuoted();
  bool AtDelimiter() const;
  bool AtLineEnd() const { return at_ == end_ || *at_ == '\n' || *at_ == '\r'; }

  const CsvDialect& dialect_;
  std::string_view text_;
  const char* start_;
  const char* at_;
  const char* end_;
  std::array<bool, 256> ends_field_{};
  std::vector<CsvField> fields_;
  std::deque<std::string> unescaped_;
  Fault fault_ = Fault::kNone;
  bool spans_lines_ = false;
};

}  // namespace tarn::formats
