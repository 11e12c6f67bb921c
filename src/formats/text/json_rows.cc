#include "formats/text/json_rows.h"

#include <simdjson.h>

#include <unordered_map>

#include "formats/column_names.h"
#include "formats/convert.h"
#include "formats/text/records.h"
#include "values/json/scanner.h"

namespace tarn::formats {
namespace {

namespace ondemand = simdjson::ondemand;
using ondemand::json_type;
using Outcome = std::optional<RowError>;

// A field, or the row itself, and how to find its parts.
struct Node {
  std::string_view name;
  bool required = false;
  TextColumn column;
  std::vector<Node> fields;
  std::unordered_map<std::string, size_t> positions;  // by lower-case name
  std::vector<bool> named;                            // in the object now being read
};

void AddFields(Node& record, const Schema& schema, size_t& columns) {
  for (const Field& field : schema) {
    record.positions.emplace(ToLower(field.name), record.fields.size());
    record.fields.push_back({field.name, field.required, TextColumn(field, columns++)});
    AddFields(record.fields.back(), field.fields, columns);
  }
}

Node MakeRoot(const Schema& schema, size_t& columns) {
  Node root;
  AddFields(root, schema, columns);
  return root;
}

Outcome Refuse(std::string message) { return RowError{"", std::move(message)}; }

Outcome Malformed(simdjson::error_code code) {
  if (code == simdjson::UTF8_ERROR) return Refuse(std::string(kWrongEncoding));
  return Refuse("The text is not valid JSON, with one whole object on each line.");
}

Outcome Within(std::string_view step, Outcome error) {
  const bool dotted = !error->location.empty() && error->location[0] != '[';
  error->location = Format("{}{}{}", step, dotted ? "." : "", error->location);
  return error;
}

}  // namespace

class JsonRowReader::Impl {
 public:
  Impl(const Schema& schema, const SourceOptions& options, JsonStrings strings,
       std::span<const Habits> habits)
      : options_(options),
        strings_(strings),
        root_(MakeRoot(schema, columns_)),
        values_(options.values, columns_, habits),
        rows_(RowType(schema)) {}

  Outcome Append(std::string_view object) {
    const size_t rows = rows_.size();
    Outcome error = ReadRow(object);
    if (error) rows_.Truncate(rows);
    return error;
  }

  Batch Finish() {
    Column rows = rows_.Finish();
    return {rows.size, std::move(rows.children)};
  }

  const std::vector<bool>& named() const { return root_.named; }
  Findings& findings() { return values_.findings(); }

 private:
  Outcome ReadRow(std::string_view text) {
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    ondemand::document document;
    if (auto code = parser_.iterate(padded_.data(), text.size(), padded_.size()).get(document))
      return Malformed(code);
    ondemand::object object;
    if (auto code = document.get_object().get(object)) return Malformed(code);
    if (Outcome error = ReadRecord(object, root_, rows_)) return error;
    return document.at_end() ? std::nullopt : Malformed(simdjson::TRAILING_CONTENT);
  }

  // Members usually come in the schema's order, so `expected` is tried first.
  std::optional<size_t> Find(const Node& record, std::string_view key, size_t expected) const {
    if (expected < record.fields.size() && record.fields[expected].name == key) return expected;
    auto found = record.positions.find(ToLower(key));
    if (found == record.positions.end())
      found = record.positions.find(ToLower(ColumnName(key, options_)));
    return found == record.positions.end() ? std::nullopt : std::optional(found->second);
  }

  Outcome ReadRecord(ondemand::object object, Node& record, ColumnBuilder& out) {
    record.named.assign(record.fields.size(), false);
    size_t expected = 0;
    for (auto member : object) {
      std::string_view key;
      ondemand::value value;
      if (auto code = member.unescaped_key().get(key)) return Malformed(code);
      if (auto code = member.value().get(value)) return Malformed(code);
      const std::optional<size_t> position = Find(record, key, expected);
      if (!position && options_.ignore_unknown_values) continue;
      if (!position) return RowError{Printable(key), Format("no such field: {}.", Printable(key))};
      if (record.named[*position])
        return RowError{Printable(key), "Multiple definitions of field."};
      record.named[*position] = true;
      expected = *position + 1;
      Node& field = record.fields[*position];
      if (Outcome error = ReadValue(value, field, out.child(*position), field.required)) {
        return Within(field.name, std::move(error));
      }
    }
    for (size_t i = 0; i < record.fields.size(); ++i) {
      if (record.named[i]) continue;
      const std::string_view name = record.fields[i].name;
      if (record.fields[i].required)
        return RowError{std::string(name), Format("Missing required field: {}.", name)};
      AppendAbsent(out.child(i));
    }
    out.CloseNested();
    return std::nullopt;
  }

  static void AppendAbsent(ColumnBuilder& out) {
    out.type().Is(TypeKind::kArray) ? out.CloseNested() : out.AppendNull();
  }

  Outcome ReadValue(ondemand::value value, Node& field, ColumnBuilder& out, bool required) {
    json_type type{};
    if (auto code = value.type().get(type)) return Malformed(code);
    const TypeKind kind = out.type().kind();
    if (type == json_type::null && TrimSpace(value.raw_json_token()) == "null") {
      if (required) return Refuse("Only optional fields can be set to NULL.");
      AppendAbsent(out);
      return std::nullopt;
    }
    if (kind == TypeKind::kArray) {
      return type == json_type::array ? ReadArray(value, field, out)
                                      : Refuse("Repeated value added outside of an array.");
    }
    const bool is_string = type == json_type::string;
    if ((kind == TypeKind::kJson && !(is_string && strings_ == JsonStrings::kHoldJsonText)) ||
        (kind == TypeKind::kGeography && type == json_type::object)) {
      std::string_view text;
      if (auto code = value.raw_json().get(text)) return Malformed(code);
      return ReadText(text, field, out);
    }
    if (type == json_type::array) return Refuse("Array specified for non-repeated field.");
    if (type == json_type::object) return ReadObject(value, field, out);
    if (kind == TypeKind::kStruct)
      return Refuse("This field is a record, and its value is not an object.");
    if (!is_string) return ReadWord(TrimSpace(value.raw_json_token()), field, out);
    std::string_view text;
    if (auto code = value.get_string().get(text)) return Malformed(code);
    return ReadText(text, field, out);
  }

  Outcome ReadArray(ondemand::value value, Node& field, ColumnBuilder& out) {
    size_t index = 0;
    for (auto item : value.get_array()) {
      ondemand::value element;
      if (auto code = item.get(element)) return Malformed(code);
      if (Outcome error = ReadValue(element, field, out.child(0), true)) {
        return Within(Format("[{}]", index), std::move(error));
      }
      if (++index % 1024 == 0 && out.MemoryBytes() > 4 * kMaxValueBytes)
        return Refuse("The array is too large.");
    }
    out.CloseNested();
    return std::nullopt;
  }

  Outcome ReadObject(ondemand::value value, Node& field, ColumnBuilder& out) {
    ondemand::object object;
    if (auto code = value.get_object().get(object)) return Malformed(code);
    if (out.type().Is(TypeKind::kStruct)) return ReadRecord(object, field, out);
    if (!out.type().Is(TypeKind::kRange))
      return Refuse("JSON object specified for non-record field.");
    const Type& element = out.type().element();
    const Schema bounds = {MakeField("start", element), MakeField("end", element)};
    size_t columns = 0;
    Node record = MakeRoot(bounds, columns);
    for (Node& bound : record.fields) bound.column = field.column;
    ColumnBuilder read(RowType(bounds));
    if (Outcome error = ReadRecord(object, record, read)) return error;
    const Result<Column> range = Convert(read.Finish(), out.type());
    if (!range.ok()) return Refuse(range.error().message + ".");
    out.AppendColumn(*range);
    return std::nullopt;
  }

  // A number, true or false.
  Outcome ReadWord(std::string_view word, const Node& field, ColumnBuilder& out) {
    if (word.empty() || JsonScanner(word).ReadValue().size() != word.size()) {
      // Python writes these.
      const bool special = word == "NaN" || word == "Infinity" || word == "-Infinity";
      if (!special || !options_.values.lenient) return Malformed(simdjson::NUMBER_ERROR);
      findings().tolerated.insert("NaN and Infinity without quotes");
    }
    if (out.type().Is(TypeKind::kInt64) && word.find_first_of(".eE") != word.npos) {
      const Result<Numeric> number = ParseNumeric(word);
      if (number.ok() && number->scaled % kNumericOne == 0)
        return ReadText(ToString(*number), field, out);
    }
    return ReadText(word, field, out);
  }

  Outcome ReadText(std::string_view text, const Node& field, ColumnBuilder& out) {
    const Status read = values_.Append(out, text, field.column);
    return read.ok() ? std::nullopt : Refuse(UnreadableValue(text, out.type(), read.error()));
  }

  const SourceOptions& options_;
  const JsonStrings strings_;
  size_t columns_ = 0;
  Node root_;
  ValueReader values_;
  ColumnBuilder rows_;
  ondemand::parser parser_;
  std::string padded_;
};

JsonRowReader::JsonRowReader(const Schema& schema, const SourceOptions& options,
                             JsonStrings strings, std::span<const Habits> habits)
    : impl_(std::make_unique<Impl>(schema, options, strings, habits)) {}
JsonRowReader::~JsonRowReader() = default;

Outcome JsonRowReader::Append(std::string_view object) { return impl_->Append(object); }
const std::vector<bool>& JsonRowReader::named() const { return impl_->named(); }
Batch JsonRowReader::Finish() { return impl_->Finish(); }
Findings& JsonRowReader::findings() { return impl_->findings(); }

}  // namespace tarn::formats
