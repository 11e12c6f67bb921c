#include "api/bigquery/row_encoding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "values/cast.h"
#include "values/json/json.h"
#include "values/number/number_text.h"
#include "values/time/time_text.h"

namespace tarn::api::bigquery {
namespace {

// Appends the number whose `digits` have a point after the first and are scaled by 10^exponent.
// As in Java, that is "12.5" from 0.001 up to ten million and "1.25E7" beyond, always with a point.
void AppendDigits(std::string& out, std::string_view digits, int exponent) {
  while (digits.size() > 1 && digits.back() == '0') digits.remove_suffix(1);
  const bool plain = exponent >= -3 && exponent < 7;
  if (plain && exponent < 0) {
    out.append("0.").append(-exponent - 1, '0').append(digits);
    return;
  }
  const size_t whole = plain ? exponent + 1 : 1;
  out.append(digits.substr(0, whole));
  if (digits.size() > whole) {
    out.append(".").append(digits.substr(whole));
  } else {
    out.append(whole - digits.size(), '0').append(".0");
  }
  if (!plain) AppendInt64(out.append("E"), exponent);
}

void AppendFloat(std::string& out, double value) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  if (std::signbit(value)) out += '-';
  std::array<char, 32> text;  // "1.25e+07", or "1e+07"
  char* const end =
      std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  char* const mark = std::find(text.begin(), end, 'e');
  int exponent = 0;
  std::from_chars(mark + 2, end, exponent);
  char* first = text.data();
  if (text[1] == '.') *++first = text[0];
  AppendDigits(out, {first, mark}, mark[1] == '-' ? -exponent : exponent);
}

// The wire has six fractional digits or none, where CAST may write three.
void PadFraction(std::string& out, int64_t micros) {
  if (micros % 1'000'000 != 0 && micros % 1000 == 0) out += "000";
}

void AppendMoment(std::string& out, TypeKind kind, int64_t value, TimestampFormat timestamps) {
  if (kind == TypeKind::kDate) return AppendDate(out, Date{static_cast<int32_t>(value)});
  if (kind == TypeKind::kDatetime || timestamps == TimestampFormat::kIso8601) {
    AppendDatetime(out, Datetime{value}, 'T');
    PadFraction(out, value);
    if (kind == TypeKind::kTimestamp) out += 'Z';
    return;
  }
  if (timestamps == TimestampFormat::kMicroseconds) return AppendInt64(out, value);
  // From the integer's own digits, as a double would lose microseconds.
  if (value < 0) out += '-';
  std::array<char, 24> text;
  const std::string_view digits(text.data(),
                                std::to_chars(text.begin(), text.end(), std::abs(value)).ptr);
  AppendDigits(out, digits, value == 0 ? 0 : static_cast<int>(digits.size()) - 7);
}

void AppendRangeText(std::string& out, Cell cell, TimestampFormat timestamps) {
  const auto append = [&](std::optional<int64_t> bound) {
    if (bound) return AppendMoment(out, cell.type().element().kind(), *bound, timestamps);
    out += "UNBOUNDED";
  };
  out += '[';
  append(cell.As<Range>().start());
  out += ", ";
  append(cell.As<Range>().end());
  out += ')';
}

// The text of a scalar that needs no escaping.
void AppendPlain(std::string& out, Cell cell, TimestampFormat timestamps) {
  switch (cell.kind()) {
    case TypeKind::kInt64:
      return AppendInt64(out, cell.As<int64_t>());
    case TypeKind::kFloat64:
      return AppendFloat(out, cell.As<double>());
    case TypeKind::kBool:
      out += cell.As<bool>() ? "true" : "false";
      return;
    case TypeKind::kBytes:
      out += ToBase64(cell.text());
      return;
    case TypeKind::kDate:
    case TypeKind::kDatetime:
    case TypeKind::kTimestamp:
      return AppendMoment(out, cell.kind(), cell.integer(), timestamps);
    case TypeKind::kTime:
      AppendTime(out, cell.As<Time>());
      return PadFraction(out, cell.integer());
    case TypeKind::kRange:
      return AppendRangeText(out, cell, timestamps);
    default:
      return AppendAsString(out, cell);
  }
}

void AppendCell(std::string& out, Cell cell, TimestampFormat timestamps) {
  const TypeKind kind = cell.kind();
  if (kind == TypeKind::kArray) {  // a NULL array is sent as an empty one
    out += R"({"v":[)";
    for (size_t i = 0, length = cell.is_null() ? 0 : cell.length(); i < length; ++i) {
      if (i > 0) out += ',';
      AppendCell(out, cell[i], timestamps);
    }
    out += "]}";
  } else if (cell.is_null()) {
    out += R"({"v":null})";
  } else if (kind == TypeKind::kStruct) {
    out += R"({"v":)";
    AppendRow(out, cell.column().children, cell.row(), timestamps);
    out += '}';
  } else if (kind == TypeKind::kString || kind == TypeKind::kJson) {
    out += R"({"v":)";
    AppendJsonString(out, cell.text());
    out += '}';
  } else {
    out += R"({"v":")";
    AppendPlain(out, cell, timestamps);
    out += "\"}";
  }
}

}  // namespace

void AppendRow(std::string& out, std::span<const Column> columns, size_t row,
               TimestampFormat timestamps) {
  out += R"({"f":[)";
  for (const Column& column : columns) {
    if (&column != columns.data()) out += ',';
    AppendCell(out, Cell(column, row), timestamps);
  }
  out += "]}";
}

}  // namespace tarn::api::bigquery
