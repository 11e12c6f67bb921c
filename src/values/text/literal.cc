#include "values/text/literal.h"

#include <cmath>

#include "values/cast.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

// `quote` is the one to escape. BYTES escape all that is not printable ASCII.
void AppendEscaped(std::string& out, std::string_view text, char quote, bool bytes) {
  for (const char c : text) {
    if (c == '\\' || (c == quote && c != 0)) {
      out += {'\\', c};
    } else if (!bytes && (c == '\n' || c == '\r' || c == '\t')) {
      out += c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t";
    } else if ((c >= ' ' && c <= '~') || (!bytes && !IsAscii(c))) {
      out += c;
    } else {
      AppendHexByte(out.append("\\x"), c);
    }
  }
}

void AppendQuoted(std::string& out, std::string_view text, bool bytes = false) {
  const char quote = text.find('"') != kNotFound && text.find('\'') == kNotFound ? '\'' : '"';
  if (bytes) out += 'b';
  out += quote;
  AppendEscaped(out, text, quote, bytes);
  out += quote;
}

void AppendQuotedForm(std::string& out, Cell cell) {
  std::string text;
  AppendAsString(text, cell);
  AppendQuoted(out, text);
}

// With ".0" after what would otherwise read as an integer.
void AppendFractional(std::string& out, Cell cell) {
  const size_t start = out.size();
  AppendAsString(out, cell);
  if (out.find_first_not_of("-0123456789", start) == kNotFound) out += ".0";
}

void AppendParts(std::string& out, Cell cell, void (*append)(std::string&, Cell)) {
  const bool array = cell.kind() == TypeKind::kArray;
  out += array ? '[' : '(';
  for (size_t i = 0; i < cell.length(); ++i) {
    if (i > 0) out += ", ";
    append(out, cell[i]);
  }
  out += array ? ']' : ')';
}

}  // namespace

void AppendLiteral(std::string& out, Cell cell) {
  if (cell.is_null()) {
    out += "NULL";
    return;
  }
  switch (cell.kind()) {
    case TypeKind::kBool:
    case TypeKind::kInt64:
      return AppendAsString(out, cell);
    case TypeKind::kFloat64:
      if (std::isfinite(cell.As<double>())) return AppendFractional(out, cell);
      AppendQuotedForm(out.append("CAST("), cell);
      out += " AS FLOAT64)";
      return;
    case TypeKind::kNumeric:
    case TypeKind::kBigNumeric:
      AppendFractional(out.append(KindName(cell.kind())).append(" \""), cell);
      out += '"';
      return;
    case TypeKind::kString:
    case TypeKind::kBytes:
      return AppendQuoted(out, cell.text(), cell.kind() == TypeKind::kBytes);
    case TypeKind::kGeography:
      AppendQuotedForm(out.append("ST_GeogFromText("), cell);
      out += ')';
      return;
    case TypeKind::kStruct:
      if (cell.length() < 2) out += "STRUCT";
      [[fallthrough]];
    case TypeKind::kArray:
      return AppendParts(out, cell, AppendLiteral);
    default:
      AppendQuotedForm(out.append(cell.type().ToString()).append(" "), cell);
      if (cell.kind() == TypeKind::kInterval) out += " YEAR TO SECOND";
  }
}

std::string ToLiteral(Cell cell) {
  std::string out;
  AppendLiteral(out, cell);
  return out;
}

void AppendPrintable(std::string& out, Cell cell) {
  if (cell.is_null()) {
    out += "NULL";
    return;
  }
  switch (cell.kind()) {
    case TypeKind::kFloat64:
    case TypeKind::kNumeric:
    case TypeKind::kBigNumeric:
      return AppendFractional(out, cell);
    case TypeKind::kBytes:
      return AppendEscaped(out, cell.text(), 0, true);
    case TypeKind::kArray:
    case TypeKind::kStruct:
      return AppendParts(out, cell, AppendPrintable);
    default:
      AppendAsString(out, cell);
  }
}

std::string QuoteString(std::string_view text) {
  std::string out;
  AppendQuoted(out, text);
  return out;
}

}  // namespace tarn
