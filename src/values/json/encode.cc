// SQL values written as JSON.
#include <charconv>
#include <cmath>

#include "values/cast.h"
#include "values/json/json.h"
#include "values/number/number_text.h"
#include "values/time/interval.h"
#include "values/time/time_text.h"

namespace tarn {
namespace {

using std::string_view;

// Which exact numbers are written as strings.
enum class Quoting {
  kFractionsAndWide,  // TO_JSON_STRING
  kWide,              // TO_JSON, when asked to
  kNone,
};

// True for an integer past which a FLOAT64 no longer holds them all.
bool IsWide(int64_t value) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  return value < -kLargestExact || value > kLargestExact;
}

class Encoder {
 public:
  Encoder(std::string& out, Quoting quoting) : out_(out), quoting_(quoting) {}

  void Write(Cell cell) {
    if (cell.is_null()) {
      out_ += "null";
      return;
    }
    switch (cell.kind()) {
      case TypeKind::kBool:
      case TypeKind::kJson:
        return AppendAsString(out_, cell);
      case TypeKind::kInt64:
      case TypeKind::kNumeric:
      case TypeKind::kBigNumeric:
        return WriteExact(cell);
      case TypeKind::kFloat64:
        return WriteFloat(cell.As<double>());
      case TypeKind::kString:
        return AppendJsonString(out_, cell.text());
      case TypeKind::kBytes:
        return AppendJsonString(out_, ToBase64(cell.text()));
      case TypeKind::kDate:
      case TypeKind::kDatetime:
      case TypeKind::kTimestamp:
        return WriteMoment(cell.kind(), cell.integer());
      case TypeKind::kRange:
        return WriteRange(cell.type().element().kind(), cell.As<Range>());
      case TypeKind::kArray:
      case TypeKind::kStruct:
        return WriteNested(cell);
      case TypeKind::kInterval:
        AppendIsoInterval(out_.append("\""), cell.As<Interval>());
        break;
      case TypeKind::kTime:
      case TypeKind::kGeography:
        AppendAsString(out_.append("\""), cell);
        break;
    }
    out_ += '"';
  }

 private:
  void WriteExact(Cell cell) {
    const size_t start = out_.size();
    AppendAsString(out_, cell);
    if (quoting_ == Quoting::kNone) return;
    const string_view number = string_view(out_).substr(start);
    const std::optional<int64_t> integer =
        cell.kind() == TypeKind::kInt64 ? cell.As<int64_t>() : ParseInteger(number);
    if (integer ? !IsWide(*integer) : quoting_ == Quoting::kWide && IsShortFraction(number)) return;
    out_.insert(start, 1, '"').append("\"");
  }

  static bool IsShortFraction(string_view number) {
    return number.find('.') != string_view::npos && CanonicalJson(number).ok();
  }

  void WriteFloat(double value) {
    if (!std::isfinite(value)) {
      AppendJsonString(out_, std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    } else if (quoting_ == Quoting::kFractionsAndWide) {
      AppendFloat64(out_, value);
    } else if (std::fabs(value) < 1e15 && value == std::trunc(value)) {
      AppendInt64(out_, static_cast<int64_t>(value));
    } else {
      char text[32];
      out_.append(text,
                  std::to_chars(text, std::end(text), value, std::chars_format::scientific).ptr);
    }
  }

  void WriteMoment(TypeKind kind, std::optional<int64_t> value) {
    if (!value) {
      out_ += "null";
      return;
    }
    out_ += '"';
    if (kind == TypeKind::kDate) {
      AppendDate(out_, Date{static_cast<int32_t>(*value)});
    } else {
      AppendDatetime(out_, Datetime{*value}, 'T');
    }
    out_ += kind == TypeKind::kTimestamp ? "Z\"" : "\"";
  }

  void WriteRange(TypeKind element, Range range) {
    out_ += "{\"start\":";
    WriteMoment(element, range.start());
    out_ += ",\"end\":";
    WriteMoment(element, range.end());
    out_ += '}';
  }

  void WriteNested(Cell cell) {
    const bool object = cell.kind() == TypeKind::kStruct;
    out_ += object ? '{' : '[';
    for (size_t i = 0; i < cell.length(); ++i) {
      if (i > 0) out_ += ',';
      if (object) {
        AppendJsonString(out_, cell.type().fields()[i].name);
        out_ += ':';
      }
      Write(cell[i]);
    }
    out_ += object ? '}' : ']';
  }

  std::string& out_;
  Quoting quoting_;
};

}  // namespace

void AppendAsJson(std::string& out, Cell cell) {
  Encoder(out, Quoting::kFractionsAndWide).Write(cell);
}

Status AppendToJson(std::string& out, Cell cell, bool stringify_wide_numbers) {
  const Quoting quoting = stringify_wide_numbers ? Quoting::kWide : Quoting::kNone;
  const TypeKind kind = cell.kind();
  if (kind == TypeKind::kString || kind == TypeKind::kInt64 || kind == TypeKind::kJson) {
    Encoder(out, quoting).Write(cell);  // these are canonical as written
    return Ok();
  }
  std::string text;
  Encoder(text, quoting).Write(cell);
  return AppendCanonicalJson(out, text);
}

}  // namespace tarn
