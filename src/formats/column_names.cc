#include "formats/column_names.h"

#include "values/text/utf8.h"

namespace tarn::formats {
namespace {

bool IsFlexible(char c) {
  return !IsAscii(c) || IsAsciiAlphanumeric(c) ||
         std::string_view("_-&%=+:'<>#| ").find(c) != kNotFound;
}

}  // namespace

std::string ColumnName(std::string_view name, const SourceOptions& options, ReadReport* report) {
  const bool is_csv = options.format == FileFormat::kCsv;
  const bool plain = options.names == NameMap::kV1;
  const bool unasked = options.names == NameMap::kUnset && options.values.lenient;
  const bool replaces = plain || options.names == NameMap::kV2 || unasked;
  std::string column;
  for (const char c : is_csv ? TrimSpace(name) : name) {
    if (plain && IsContinuation(c)) continue;
    const bool refused = plain ? !IsAsciiAlphanumeric(c) : !IsFlexible(c);
    if (refused && unasked && report != nullptr) {
      report->tolerated.insert("characters that a column name cannot have");
    }
    const bool spaced = c == ' ' && is_csv && options.names != NameMap::kV2;
    column += (refused && replaces) || spaced ? '_' : c;
  }
  return plain && !column.empty() && IsAsciiDigit(column[0]) ? "_" + column : column;
}

std::string LooseName(std::string_view name) {
  std::string loose;
  for (const char c : name) {
    if (!IsAscii(c) || IsAsciiAlphanumeric(c)) loose += AsciiLower(c);
  }
  return loose;
}

std::string Printable(std::string_view text, size_t most) {
  std::string printable;
  AppendRepairedUtf8(printable, text.substr(0, most));
  return text.size() > most ? printable + "..." : printable;
}

}  // namespace tarn::formats
