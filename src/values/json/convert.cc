// Converting between JSON and SQL values.
#include <charconv>
#include <cmath>

#include "values/json/json.h"
#include "values/json/kernels.h"
#include "values/json/scanner.h"
#include "values/number/decimal.h"
#include "values/number/number_text.h"
#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn::json_kernels {
namespace {

using std::string_view;

struct WideNumberMode {
  static Result<WideNumberMode> Prepare(string_view name) {
    if (name == "exact") return WideNumberMode{WideNumbers::kExact};
    if (name == "round") return WideNumberMode{WideNumbers::kRound};
    return QueryError("Invalid `wide_number_mode` specified: {}", name);
  }
  WideNumbers value;
};

Error NotA(string_view what) { return QueryError("The provided JSON input is not {}", what); }

template <typename Number>
Number NumberOf(string_view number) {
  Number value = 0;
  std::from_chars(number.begin(), number.end(), value);
  return value;
}

template <typename T>
std::optional<T> IfOk(const Result<T>& result) {
  return result.ok() ? std::optional(*result) : std::nullopt;
}

bool IsFloat(string_view number) { return number.find_first_of(".e") != kNotFound; }

std::optional<int64_t> RoundedInteger(string_view number) {
  if (const std::optional<int64_t> integer = ParseInteger(number)) return integer;
  const double rounded = std::round(NumberOf<double>(number));
  if (rounded < -0x1p63 || rounded >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(rounded);
}

string_view NameOfKind(string_view json) {
  constexpr string_view kNames[] = {"object", "array", "string", "number", "boolean", "null"};
  return kNames[static_cast<int>(KindOfJson(json))];
}

Result<bool> BoolOf(string_view json) {
  if (KindOfJson(json) != JsonKind::kBoolean) return NotA("a boolean");
  return json == "true";
}

Result<int64_t> Int64Of(string_view json) {
  if (const std::optional<int64_t> integer = ParseInteger(json)) return *integer;
  if (KindOfJson(json) != JsonKind::kNumber) return NotA("an integer");
  const std::optional<int64_t> integer = RoundedInteger(json);
  if (integer && static_cast<double>(*integer) == NumberOf<double>(json)) return *integer;
  return QueryError("The provided JSON number: {} cannot be converted to an integer", json);
}

Result<double> Float64Of(string_view json, const WideNumberMode& mode) {
  if (KindOfJson(json) != JsonKind::kNumber) return NotA("a number");
  const auto value = NumberOf<double>(json);
  if (mode.value == WideNumbers::kExact && !IsFloat(json)) {
    const Int128 exact = value < 0 ? Int128{NumberOf<int64_t>(json)} : NumberOf<uint64_t>(json);
    if (exact != static_cast<Int128>(value)) {
      return QueryError("JSON number: {} cannot be converted to FLOAT64 without loss of precision",
                        json);
    }
  }
  return value;
}

Result<string_view> StringOf(string_view json) {
  if (KindOfJson(json) != JsonKind::kString) return NotA("a string");
  return Unquoted(json, RowBuffer());
}

std::optional<bool> LaxBoolOf(string_view json) {
  if (KindOfJson(json) == JsonKind::kNumber) return NumberOf<double>(json) != 0;
  if (json == "true" || EqualsIgnoreCase(json, "\"true\"")) return true;
  if (json == "false" || EqualsIgnoreCase(json, "\"false\"")) return false;
  return std::nullopt;
}

std::optional<int64_t> LaxInt64Of(string_view json) {
  const JsonKind kind = KindOfJson(json);
  if (kind == JsonKind::kNumber) return RoundedInteger(json);
  if (kind == JsonKind::kBoolean) return json == "true" ? 1 : 0;
  if (kind != JsonKind::kString) return std::nullopt;
  const string_view text = Unquoted(json, RowBuffer());
  if (const std::optional<int64_t> integer = ParseInteger(text)) return integer;
  const Result<BigNumeric> decimal = ParseBigNumeric(text);
  return decimal.ok() ? IfOk(ToInt64(*decimal)) : std::nullopt;
}

std::optional<double> LaxFloat64Of(string_view json) {
  if (KindOfJson(json) == JsonKind::kNumber) return NumberOf<double>(json);
  if (KindOfJson(json) != JsonKind::kString) return std::nullopt;
  return IfOk(ParseFloat64(Unquoted(json, RowBuffer())));
}

std::optional<string_view> LaxStringOf(string_view json) {
  switch (KindOfJson(json)) {
    case JsonKind::kString:
      return Unquoted(json, RowBuffer());
    case JsonKind::kNumber:
    case JsonKind::kBoolean:
      return json.ends_with(".0") ? json.substr(0, json.size() - 2) : json;
    default:
      return std::nullopt;
  }
}

Result<string_view> Parsed(string_view text, const WideNumberMode& mode) {
  std::string& out = RowBuffer();
  TARN_CHECK(AppendCanonicalJson(out, text, mode.value));
  return string_view(out);
}

// These two take the value, which may be NULL, and a BOOL that makes the result NULL if it is.
Result<std::optional<string_view>> Encoded(Rest arguments) {
  if (arguments[1].is_null()) return std::nullopt;
  std::string& out = RowBuffer();
  TARN_CHECK(AppendToJson(out, arguments[0], arguments[1].As<bool>()));
  return string_view(out);
}

Result<std::optional<string_view>> EncodedAsText(Rest arguments) {
  if (arguments[1].is_null()) return std::nullopt;
  std::string& out = RowBuffer();
  AppendAsJson(out, arguments[0]);
  if (arguments[1].As<bool>()) TARN_CHECK(AppendIndentedJson(out, std::exchange(out, {})));
  return string_view(out);
}

}  // namespace

Result<Column> TypeName(const KernelCall& call) { return RowKernel<NameOfKind>(call); }
Result<Column> Bool(const KernelCall& call) { return RowKernel<BoolOf>(call); }
Result<Column> Int64(const KernelCall& call) { return RowKernel<Int64Of>(call); }
Result<Column> Float64(const KernelCall& call) { return RowKernel<Float64Of>(call); }
Result<Column> String(const KernelCall& call) { return RowKernel<StringOf>(call); }
Result<Column> LaxBool(const KernelCall& call) { return RowKernel<LaxBoolOf>(call); }
Result<Column> LaxInt64(const KernelCall& call) { return RowKernel<LaxInt64Of>(call); }
Result<Column> LaxFloat64(const KernelCall& call) { return RowKernel<LaxFloat64Of>(call); }
Result<Column> LaxString(const KernelCall& call) { return RowKernel<LaxStringOf>(call); }
Result<Column> Parse(const KernelCall& call) { return RowKernel<Parsed>(call); }
Result<Column> ToJson(const KernelCall& call) { return RowKernel<Encoded>(call); }
Result<Column> ToJsonString(const KernelCall& call) { return RowKernel<EncodedAsText>(call); }

}  // namespace tarn::json_kernels
