#include "cli/row_printer.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "cli/terminal.h"

namespace tarn::cli {
namespace {

bool IsNumeric(const JsonObject& field) {
  const std::string_view type = StringAt(field, "type");
  return type == "INTEGER" || type == "FLOAT" || type.ends_with("NUMERIC");
}

const Json& ValueAt(const JsonObject& row, size_t index) { return row.at("f").at(index).at("v"); }

std::string RecordAsJson(const JsonArray& fields, const JsonObject& record);

// Numbers keep the server's digits, which a double might not hold.
std::string AsJson(const JsonObject& field, const Json& value) {
  if (const JsonArray* elements = value.if_array()) {
    std::vector<std::string> parts;
    for (const Json& element : *elements) parts.push_back(AsJson(field, element.at("v")));
    return Format("[{}]", Join(parts, ","));
  }
  if (value.is_object()) return RecordAsJson(ArrayAt(field, "fields"), value.get_object());
  if (!value.is_string()) return "null";
  const std::string_view type = StringAt(field, "type");
  const std::string_view text = value.get_string();
  const bool finite_number = IsNumeric(field) && text != "NaN" && !text.ends_with("Infinity");
  return finite_number || type == "BOOLEAN" || type == "JSON" ? std::string(text) : ToText(value);
}

std::string RecordAsJson(const JsonArray& fields, const JsonObject& record) {
  std::vector<std::string> members;
  for (size_t i = 0; i < fields.size(); ++i) {
    members.push_back(Format("{}:{}", ToText(fields[i].at("name")),
                             AsJson(fields[i].get_object(), ValueAt(record, i))));
  }
  return Format("{{{}}}", Join(members, ","));
}

// A scalar's own text, JSON for a nested value, and nothing for NULL.
std::optional<std::string> AsText(const Json& field, const Json& value) {
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? std::string(value.get_string()) : AsJson(field.get_object(), value);
}

class JsonPrinter final : public RowPrinter {
 public:
  explicit JsonPrinter(JsonArray fields) : fields_(std::move(fields)) {}

  void Add(const JsonObject& row) override {
    Print(std::exchange(started_, true) ? ",\n" : "[\n");
    Print(RecordAsJson(fields_, row));
  }
  void Finish() override { Print(started_ ? "\n]\n" : "[]\n"); }

 private:
  JsonArray fields_;
  bool started_ = false;
};

// NULL is an empty field, and the empty string is `""`.
class CsvPrinter final : public RowPrinter {
 public:
  explicit CsvPrinter(JsonArray fields) : fields_(std::move(fields)) {
    std::vector<std::string> names;
    for (const Json& field : fields_) names.push_back(Quote(StringAt(field.get_object(), "name")));
    Print(Join(names, ",") + "\n");
  }

  void Add(const JsonObject& row) override {
    std::vector<std::string> cells;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const std::optional<std::string> text = AsText(fields_[i], ValueAt(row, i));
      cells.push_back(text ? Quote(*text) : "");
    }
    Print(Join(cells, ",") + "\n");
  }
  void Finish() override {}

 private:
  static std::string Quote(std::string_view text) {
    if (!text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos) {
      return std::string(text);
    }
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }

  JsonArray fields_;
};

class TablePrinter final : public RowPrinter {
 public:
  explicit TablePrinter(JsonArray fields) : fields_(std::move(fields)), widths_(fields_.size()) {
    std::setlocale(LC_CTYPE, "C.UTF-8");
    for (const Json& field : fields_) AddCell(StringAt(field.get_object(), "name"));
  }

  void Add(const JsonObject& row) override {
    for (size_t i = 0; i < fields_.size(); ++i) {
      AddCell(AsText(fields_[i], ValueAt(row, i)).value_or("NULL"));
    }
  }

  void Finish() override {
    std::string rule = "+";
    for (const size_t width : widths_) rule.append(width + 2, '-') += '+';
    rule += '\n';
    Print(rule);
    for (size_t i = 0; i < cells_.size(); ++i) {
      const size_t column = i % widths_.size();
      const std::string padding(widths_[column] - cells_[i].width, ' ');
      const std::string& text = cells_[i].text;
      const bool right = IsNumeric(fields_[column].get_object());
      Print(Format("| {} ", right ? padding + text : text + padding));
      if (column + 1 == widths_.size()) Print("|\n");
      if (i + 1 == widths_.size() || i + 1 == cells_.size()) Print(rule);
    }
  }

 private:
  struct Cell {
    std::string text;
    size_t width = 0;  // in the terminal's columns
  };

  // Control characters are spelled out, so that data cannot drive the terminal.
  void AddCell(std::string_view text) {
    Cell cell;
    for (std::mbstate_t state{}; !text.empty();) {
      wchar_t character = 0;
      const size_t decoded = std::mbrtowc(&character, text.data(), text.size(), &state);
      const size_t bytes = decoded == 0 || decoded > text.size() ? 1 : decoded;
      if (character < ' ' || (character >= 0x7f && character < 0xa0)) {
        const std::string escape =
            character == '\n' ? "\\n" : Format("\\x{:02x}", static_cast<int>(character));
        cell.text += escape;
        cell.width += escape.size();
      } else {
        cell.text += text.substr(0, bytes);
        cell.width += std::abs(wcwidth(character));
      }
      text.remove_prefix(bytes);
    }
    size_t& widest = widths_[cells_.size() % widths_.size()];
    widest = std::max(widest, cell.width);
    cells_.push_back(std::move(cell));
  }

  JsonArray fields_;
  std::vector<size_t> widths_;
  std::vector<Cell> cells_;  // row by row, the names first
};

}  // namespace

std::unique_ptr<RowPrinter> RowPrinter::Make(std::string_view format, const JsonArray& fields) {
  if (format == "json") return std::make_unique<JsonPrinter>(fields);
  if (format == "csv") return std::make_unique<CsvPrinter>(fields);
  return std::make_unique<TablePrinter>(fields);
}

}  // namespace tarn::cli
