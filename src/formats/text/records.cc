#include "formats/text/records.h"

#include <algorithm>

#include "formats/column_names.h"
#include "formats/parallel.h"

namespace tarn::formats {
namespace {

constexpr size_t kChunkBytes = 1 << 20;
// About what a chunk takes together with its columns.
constexpr size_t kParsedChunkBytes = 4 * kChunkBytes;
// Short lines under a wide schema make many NULLs, so a chunk's values are bounded too.
constexpr int64_t kChunkValues = 1 << 20;

int64_t CountFields(const Schema& schema) {
  int64_t count = std::ssize(schema);
  for (const Field& field : schema) count += CountFields(field.fields);
  return count;
}

Error RowTooLarge() {
  return Invalid("A row is larger than the maximum of {} MB, or a quote is never closed.",
                 kMaxValueBytes >> 20);
}

struct Chunk {
  std::string text;
  int64_t lines = 0;
  ParsedChunk parsed;
};

// Gives a file's records a few parsed chunks at a time.
class ChunkReader {
 public:
  ChunkReader(const SourceFile& file, size_t start, const RecordFormat& format)
      : input_(file.bytes, format.options),
        start_(start),
        format_(format),
        most_lines_(kChunkValues / (CountFields(format.schema) + 1)) {}

  int64_t skipped_lines() const { return skipped_lines_; }

  // False at the end.
  Result<bool> Next(std::vector<Chunk>& chunks, std::span<const Habits> habits) {
    chunks.resize(
        std::clamp<size_t>(format_.options.memory_bytes / kParsedChunkBytes, 1, 2 * Parallelism()));
    size_t count = 0;
    for (; count < chunks.size() && !(input_.at_end() && rest_.empty()); ++count) {
      TARN_CHECK(Cut(chunks[count]));
    }
    chunks.resize(count);
    TARN_CHECK(Parse(chunks, habits));
    return count > 0;
  }

  Status Parse(std::vector<Chunk>& chunks, std::span<const Habits> habits) const {
    return ForEachInParallel(chunks.size(), [&](size_t i) {
      chunks[i].parsed = format_.Parse(chunks[i].text, habits);
      return Ok();
    });
  }

 private:
  Status SkipToStart(std::string& text) {
    while (start_ > 0 && !(input_.at_end() && text.empty())) {
      TARN_CHECK(input_.Fill(text, kChunkBytes));
      const size_t skipped = std::min(start_, text.size());
      skipped_lines_ += CountLines(std::string_view(text).substr(0, skipped));
      text.erase(0, skipped);
      start_ -= skipped;
    }
    return Ok();
  }

  // Reads on until `text` starts with some whole records, and returns their length.
  Result<size_t> FillRecords(std::string& text) {
    for (size_t size = kChunkBytes;; size = std::min<size_t>(2 * size, kMaxValueBytes + 1)) {
      TARN_CHECK(input_.Fill(text, size));
      if (input_.at_end()) return text.size();
      if (const size_t whole = format_.WholeRecords(text); whole > 0) return whole;
      if (text.size() > kMaxValueBytes) return RowTooLarge();
    }
  }

  Status Cut(Chunk& chunk) {
    chunk.text = rest_;
    TARN_CHECK(SkipToStart(chunk.text));
    TARN_TRY(const size_t size, FillRecords(chunk.text));
    std::string_view records(chunk.text.data(), size);
    while ((chunk.lines = CountLines(records)) > most_lines_) {
      size_t fewer = 0;
      for (size_t part = records.size() / 2; fewer == 0 && part < records.size();
           part += part / 2 + 1) {
        fewer = format_.WholeRecords(records.substr(0, part));
      }
      if (fewer == 0) break;
      records = records.substr(0, fewer);
    }
    rest_.assign(chunk.text, records.size());
    chunk.text.resize(records.size());
    return Ok();
  }

  TextInput input_;
  size_t start_;
  const RecordFormat& format_;
  const int64_t most_lines_;
  std::string rest_;
  int64_t skipped_lines_ = 0;
};

// The habits of each column over the whole file. One that shows no order of day and month takes
// that of the others.
Result<std::vector<Habits>> Survey(ChunkReader reader) {
  std::vector<Habits> habits;
  Habits order = 0;
  for (std::vector<Chunk> chunks;;) {
    TARN_TRY(const bool more, reader.Next(chunks, {}));
    if (!more) break;
    for (const Chunk& chunk : chunks) {
      const std::vector<Habits>& shown = chunk.parsed.findings.habits;
      habits.resize(shown.size());
      for (size_t i = 0; i < shown.size(); ++i) order |= habits[i] |= shown[i];
    }
  }
  constexpr Habits kOrders = kDayFirst | kMonthFirst;
  for (Habits& column : habits) {
    if ((column & kOrders) == 0) column |= order & kOrders;
  }
  return habits;
}

// Adds a chunk that starts at `line` to the report.
Status Account(const Chunk& chunk, int64_t line, const SourceFile& file,
               const SourceOptions& options, ReadReport& report) {
  const ParsedChunk& parsed = chunk.parsed;
  report.rows += static_cast<int64_t>(parsed.batch.rows);
  report.bad_records += parsed.bad_records;
  report.tolerated.insert(parsed.findings.tolerated.begin(), parsed.findings.tolerated.end());
  for (const std::string_view note : parsed.findings.notes) report.notes.emplace(note);
  std::vector<std::string> problems;
  for (const auto& [offset, message] : parsed.problems) {
    problems.push_back(Format(
        "Line {}: {}", line + CountLines(std::string_view(chunk.text).substr(0, offset)), message));
    if (report.problems.size() < ReadReport::kMostProblems)
      report.problems.push_back(ReadError(file, Invalid("{}", problems.back())).message);
  }
  if (report.bad_records <= options.max_bad_records) return Ok();
  return Invalid(
      "{} encountered too many errors, giving up. Rows: {}; errors: {}; max bad: {}; "
      "error percent: 0. {}",
      options.format == FileFormat::kCsv ? "CSV processing" : "JSON table",
      report.rows + report.bad_records, report.bad_records, options.max_bad_records,
      Join(problems, " "));
}

}  // namespace

Result<TextHead> ReadHead(const SourceFile& file, const SourceOptions& options) {
  TextInput input(file.bytes, options);
  TextHead head;
  const int64_t wanted_lines = std::min<int64_t>(options.csv.skipped_rows.value_or(0), 1 << 30) + 8;
  for (size_t size = 256 << 10;; size *= 2) {
    TARN_CHECK(input.Fill(head.text, size));
    head.is_whole_file = input.at_end();
    if (head.is_whole_file) return head;
    const int64_t lines = CountLines(head.text) - wanted_lines;
    if (lines > static_cast<int64_t>(kSampledRows) || (lines > 0 && size >= 8 * kChunkBytes)) break;
    if (size <= kMaxValueBytes) continue;
    if (WholeLines(head.text) == 0) return RowTooLarge();
    break;
  }
  head.text.resize(WholeLines(head.text));
  return head;
}

size_t WholeLines(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // a line feed may follow
  return text.find_last_of("\r\n") + 1;
}

int64_t CountLines(std::string_view text) {
  int64_t lines = 0;
  for (size_t at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) ++lines;
  for (size_t at = text.find('\r'); at != text.npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++lines;
  }
  return lines;
}

Status ReadRecords(const SourceFile& file, size_t start, const RecordFormat& format,
                   ReadReport& report, const BatchSink& sink) {
  ChunkReader reader(file, start, format);
  std::vector<Habits> habits;
  int64_t lines = 0;
  for (std::vector<Chunk> chunks;;) {
    TARN_TRY(const bool more, reader.Next(chunks, habits));
    if (!more) return Ok();
    if (std::ranges::any_of(
            chunks, [](const Chunk& chunk) { return chunk.parsed.findings.needs_habits; })) {
      TARN_TRY(habits, Survey({file, start, format}));
      TARN_CHECK(reader.Parse(chunks, habits));
    }
    for (Chunk& chunk : chunks) {
      TARN_CHECK(Account(chunk, reader.skipped_lines() + lines + 1, file, format.options, report));
      lines += chunk.lines;
      if (chunk.parsed.batch.rows > 0) TARN_CHECK(sink(std::move(chunk.parsed.batch)));
    }
  }
}

std::string UnreadableValue(std::string_view text, const Type& type, const Error& error) {
  return Format("Unable to parse '{}' as {}.{}{}{}", Printable(text), type.ToString(),
                error.message.empty() ? "" : " ", Printable(error.message, 400),
                error.message.empty() ? "" : ".");
}

}  // namespace tarn::formats
