#include "formats/text/csv_splitter.h"

#include "formats/text/records.h"

namespace tarn::formats {

CsvSplitter::CsvSplitter(const CsvDialect& dialect, std::string_view text)
    : dialect_(dialect), text_(text), start_(text.data()), at_(start_), end_(at_ + text.size()) {
  for (const char c : {dialect.delimiter[0], '\n', '\r'})
    ends_field_[static_cast<uint8_t>(c)] = true;
}

size_t CsvSplitter::WholeRecords(const CsvDialect& dialect, std::string_view text) {
  text = text.substr(0, WholeLines(text));
  if (!dialect.quote || !dialect.quoted_newlines) return text.size();
  const char quote = *dialect.quote;
  size_t whole = 0;
  // Each turn passes the text outside quotes from `at`, and then one quoted field.
  for (size_t at = 0, open = 0; (open = text.find(quote, open)) != text.npos;) {
    const std::string_view before = text.substr(at, open - at);
    const bool after_space = dialect.spaced && before.ends_with(' ');
    if (open > 0 &&
        !before.substr(0, before.size() - (after_space ? 1 : 0)).ends_with(dialect.delimiter) &&
        !before.ends_with('\n') && !before.ends_with('\r')) {
      ++open;
      continue;
    }
    size_t line = before.size();
    while (line > 0 && before[line - 1] != '\n' && before[line - 1] != '\r') --line;
    if (line > 0) whole = at + line;
    size_t close = text.find(quote, open + 1);
    while (close != text.npos && text[close + 1] == quote) close = text.find(quote, close + 2);
    if (close == text.npos) return whole;
    at = open = close + 1;
  }
  return text.size();
}

bool CsvSplitter::AtDelimiter() const {
  const std::string& delimiter = dialect_.delimiter;
  if (at_ == end_ || *at_ != delimiter[0]) return false;
  return delimiter.size() == 1 || std::string_view(at_, end_).starts_with(delimiter);
}

bool CsvSplitter::Next() {
  if (at_ == end_) return false;
  start_ = at_;
  fields_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  fault_ = Fault::kNone;
  spans_lines_ = false;
  while (true) {
    at_ != end_ && *at_ == dialect_.quote ? ReadQuoted() : ReadPlain();
    if (AtLineEnd()) break;
    at_ += dialect_.delimiter.size();
    if (dialect_.spaced && at_ != end_ && *at_ == ' ') ++at_;
  }
  if (at_ != end_) at_ += std::string_view(at_, end_).starts_with("\r\n") ? 2 : 1;
  return true;
}

void CsvSplitter::ReadPlain() {
  const char* const first = at_;
  for (const char* at = first;; ++at) {
    while (at != end_ && !ends_field_[static_cast<uint8_t>(*at)]) ++at;
    at_ = at;
    if (dialect_.delimiter.size() == 1 || AtLineEnd() || AtDelimiter()) break;
  }
  fields_.emplace_back().text = {first, at_};
}

void CsvSplitter::ReadQuoted() {
  const char quote = *at_++;
  const char* const first = at_;
  bool doubled = false;
  for (;; ++at_) {
    if (AtLineEnd()) {
      if (at_ == end_ || !dialect_.quoted_newlines) {
        fault_ = Fault::kUnclosedQuote;
        return;
      }
      spans_lines_ = true;
    } else if (*at_ == quote) {
      if (at_ + 1 == end_ || at_[1] != quote) break;
      doubled = true;
      ++at_;
    }
  }
  std::string_view text(first, at_++);
  if (doubled) {
    std::string& single = unescaped_.emplace_back();
    for (size_t i = 0; i < text.size(); i += text[i] == quote ? 2 : 1) single += text[i];
    text = single;
  }
  fields_.push_back({text, true});
  if (AtLineEnd() || AtDelimiter()) return;
  ReadPlain();
  if (fields_.back().text.find_first_not_of(' ') != text.npos) fault_ = Fault::kDataAfterQuote;
  fields_.pop_back();
}

}  // namespace tarn::formats
