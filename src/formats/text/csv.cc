#include "formats/text/csv.h"

#include <algorithm>

#include "formats/column_names.h"
#include "formats/text/csv_layout.h"
#include "formats/text/records.h"
#include "values/text/utf8.h"

namespace tarn::formats {
namespace {

bool IsBlank(const CsvField& field) {
  return !field.quoted &&
         (field.text.empty() || (field.text[0] <= ' ' && TrimSpace(field.text).empty()));
}

// Turns the records of one chunk into columns.
class ChunkParser {
 public:
  ChunkParser(const CsvLayout& layout, const SourceOptions& options, const Schema& schema,
              std::string_view text, std::span<const Habits> habits)
      : layout_(layout),
        options_(options),
        schema_(schema),
        lenient_(options.values.lenient),
        empty_is_null_(std::ranges::count(options.csv.null_markers, "") > 0),
        has_markers_(options.csv.null_markers.size() > (empty_is_null_ ? 1U : 0U)),
        text_(text),
        suspect_(!IsValidUtf8(text) || text.find('\0') != kNotFound),
        splitter_(layout.dialect, text),
        values_(options.values, schema.size(), habits) {
    // Each row takes at least a byte for each column.
    const size_t rows = std::min<size_t>(CountLines(text), text.size() / schema.size()) + 1;
    for (const Field& field : schema) {
      columns_.emplace_back(field, builders_.size());
      builders_.emplace_back(field.type, rows);
    }
  }

  ParsedChunk Run() {
    ParsedChunk chunk;
    while (splitter_.Next()) {
      if (IsSkipped()) continue;
      if (const Status appended = AppendRecord(); appended.ok()) {
        ++rows_;
      } else {
        for (ColumnBuilder& builder : builders_) builder.Truncate(rows_);
        chunk.Reject(splitter_.start(), appended.error().message);
      }
    }
    chunk.batch.rows = rows_;
    for (ColumnBuilder& builder : builders_) chunk.batch.columns.push_back(builder.Finish());
    chunk.findings = std::move(values_.findings());
    return chunk;
  }

 private:
  void Tolerate(std::string_view what) { values_.findings().tolerated.insert(what); }

  bool IsSkipped() {
    const std::vector<CsvField>& fields = splitter_.fields();
    if (splitter_.fault() != CsvSplitter::Fault::kNone || !std::ranges::all_of(fields, IsBlank))
      return false;
    if (fields.size() == 1 && fields[0].text.empty()) return true;
    // Under a given schema, a full row of empty fields is a row of NULLs.
    const bool skipped =
        lenient_ && (options_.autodetect || fields.size() != layout_.targets.size() ||
                     std::ranges::any_of(schema_, &Field::required));
    if (skipped) Tolerate("blank rows");
    if (!skipped && lenient_)
      values_.findings().notes.insert("Rows of bare delimiters were loaded as rows of NULLs.");
    return skipped;
  }

  std::string_view Record() const {
    return text_.substr(splitter_.start(), splitter_.end() - splitter_.start());
  }

  // For a record of the wrong width, which `option` would let in.
  std::string Advice(std::string_view option) const {
    if (!lenient_) return {};
    return Format(" The line is '{}'; correct it, or set {} or maxBadRecords.",
                  Printable(TrimSpace(Record())), option);
  }

  Status CheckShape() {
    if (splitter_.fault() == CsvSplitter::Fault::kUnclosedQuote) {
      return Invalid("Missing close quote character ({}).{}", *layout_.dialect.quote,
                     layout_.dialect.quoted_newlines
                         ? ""
                         : " If values hold line breaks, set allowQuotedNewlines.");
    }
    if (splitter_.fault() == CsvSplitter::Fault::kDataAfterQuote) {
      return Invalid("Data between close quote character ({}) and field separator.",
                     *layout_.dialect.quote);
    }
    if (splitter_.spans_lines() && !options_.csv.quoted_newlines && !options_.autodetect) {
      Tolerate("line breaks in quotes, without allowQuotedNewlines");
    }
    const std::span<const CsvField> fields = splitter_.fields();
    const size_t width = layout_.targets.size();
    if (fields.size() < width && !options_.csv.jagged_rows) {
      return Invalid(
          "CSV table references column position {}, but line contains only {} columns.{}",
          width - 1, fields.size(), Advice("allowJaggedRows"));
    }
    if (fields.size() <= width || options_.ignore_unknown_values) return Ok();
    if (!lenient_ || !std::ranges::all_of(fields.subspan(width), IsBlank)) {
      return Invalid("Too many values in line. Found {} column(s) when expecting {}.{}",
                     fields.size(), width, Advice("ignoreUnknownValues"));
    }
    Tolerate("empty fields after the last column");
    return Ok();
  }

  Status CheckBytes() const {
    const std::string_view record = Record();
    if (lenient_ && !IsValidUtf8(record)) return Invalid("{}", kWrongEncoding);
    if (options_.csv.control_characters || record.find('\0') == kNotFound) return Ok();
    return Invalid(
        "Bad character (ASCII 0) encountered. Set encoding if the file is in UTF-16 or "
        "UTF-32, or preserveAsciiControlCharacters to keep it.");
  }

  bool IsNull(const CsvField& field, TypeKind kind) const {
    const bool is_text = kind == TypeKind::kString || kind == TypeKind::kBytes;
    if (field.text.empty()) return empty_is_null_ && !(field.quoted && is_text);
    if (has_markers_ && std::ranges::count(options_.csv.null_markers, field.text) > 0) return true;
    return !is_text && empty_is_null_ && IsBlank({field.text});
  }

  Status AppendRecord() {
    if (suspect_) TARN_CHECK(CheckBytes());
    TARN_CHECK(CheckShape());
    const std::vector<CsvField>& fields = splitter_.fields();
    const size_t count = std::min(fields.size(), layout_.targets.size());
    size_t appended = 0;
    Status first_failure;
    // It goes on after a failure, so that every column's habits are seen.
    for (size_t position = 0; position < count; ++position) {
      const std::optional<size_t> target = layout_.targets[position];
      if (!target || IsNull(fields[position], builders_[*target].type().kind())) continue;
      ++appended;
      const std::string_view text =
          suspect_ ? Repaired(fields[position].text) : fields[position].text;
      const Status read = values_.Append(builders_[*target], text, columns_[*target]);
      if (!read.ok() && first_failure.ok()) [[unlikely]] {
        first_failure = Invalid("Column {} ({}): {}", position + 1, schema_[*target].name,
                                UnreadableValue(text, schema_[*target].type, read.error()));
      }
    }
    if (!first_failure.ok() || appended == builders_.size()) return first_failure;
    for (size_t i = 0; i < builders_.size(); ++i) {
      if (builders_[i].size() > rows_) continue;
      if (schema_[i].required)
        return Invalid("Required column value for column {} is missing.", schema_[i].name);
      builders_[i].AppendNull();
    }
    return Ok();
  }

  std::string_view Repaired(std::string_view bytes) {
    repaired_.clear();
    AppendRepairedUtf8(repaired_, bytes);
    return repaired_;
  }

  const CsvLayout& layout_;
  const SourceOptions& options_;
  const Schema& schema_;
  const bool lenient_;
  const bool empty_is_null_;
  const bool has_markers_;
  const std::string_view text_;
  const bool suspect_;  // some record has bytes that need a look
  CsvSplitter splitter_;
  ValueReader values_;
  std::vector<TextColumn> columns_;
  std::vector<ColumnBuilder> builders_;
  size_t rows_ = 0;
  std::string repaired_;
};

struct CsvFormat final : RecordFormat {
  CsvFormat(const CsvLayout& found, const SourceOptions& given, const Schema& wanted)
      : RecordFormat(given, wanted), layout(found) {}

  size_t WholeRecords(std::string_view text) const override {
    return CsvSplitter::WholeRecords(layout.dialect, text);
  }
  ParsedChunk Parse(std::string_view records, std::span<const Habits> habits) const override {
    return ChunkParser(layout, options, schema, records, habits).Run();
  }

  const CsvLayout& layout;
};

}  // namespace

Status ReadCsv(const SourceFile& file, const SourceOptions& options, const Schema& schema,
               ReadReport& report, const BatchSink& sink) {
  if (schema.empty()) return Invalid("The schema has no columns that a CSV file could hold.");
  for (const Field& field : schema) {
    if (field.type.Is(TypeKind::kArray) || field.type.Is(TypeKind::kStruct)) {
      return Invalid("Cannot load CSV data with a nested or repeated field. Field: {}.",
                     field.name);
    }
  }
  TARN_TRY(const CsvLayout layout, FindCsvLayout(file, options, schema, report));
  SourceOptions settled = options;
  settled.values.decimal_mark = layout.decimal_mark;
  return ReadRecords(file, layout.start, CsvFormat(layout, settled, schema), report, sink);
}

}  // namespace tarn::formats
