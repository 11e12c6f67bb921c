#include "engine/spark/functions.h"

#include <algorithm>

#include "engine/lowering/standard_sql.h"
#include "engine/spark/types.h"
#include "values/number/decimal.h"

namespace tarn::engine::spark {
namespace {

using enum TypeKind;

// A longer argument is not written out again for each mention.
constexpr size_t kLongestRepeatedSql = 400;

struct Entry {
  std::string_view name;
  std::string_view parameters;  // how the overload's signature starts
  std::string_view sql;
};

#define TARN_UNLESS(condition, value) "IF(" condition ", raise_error('unfit'), " value ")"
#define TARN_INFINITY "double('inf')"
// An infinity may pass through an operation, but not come out of finite numbers.
#define TARN_CHECKED(op)                                                           \
  TARN_UNLESS("abs($0 " op " $1) = " TARN_INFINITY " AND abs($0) < " TARN_INFINITY \
              " AND abs($1) < " TARN_INFINITY,                                     \
              "$0 " op " $1")
#define TARN_NUMERIC(value) "CAST(" value " AS DECIMAL(38,9))"
// Spark's floor gives a BIGINT, and its round goes through decimal text.
#define TARN_FLOOR(x) "IF(rint(" x ") > " x ", rint(" x ") - 1, rint(" x "))"
#define TARN_ROUNDED "IF(abs($0 - rint($0)) = 0.5D, $0 + signum($0) * 0.5D, rint($0))"
// Spark's lengths and positions have 32 bits, and no value is this long.
#define TARN_LENGTH(n) "int(IF(" n " > 1000000000, 1000000000, " n "))"
#define TARN_SPACES                                                                          \
  R"('\u0009\u000a\u000b\u000c\u000d\u0020\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004)" \
  R"(\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000')"
#define TARN_PADDED(side) \
  TARN_UNLESS("$1 < 0 OR $1 > 100000 OR length($2) = 0", side "($0, int($1), $2)")
// Outside these scripts, letter case depends on the context or on the version of Unicode.
#define TARN_RECASED(change)                                                                                     \
  TARN_UNLESS(                                                                                                   \
      R"($0 RLIKE r'[^\x00-\xde\xe0-\u012f\u0132-\u0148\u014a-\u017f\u0400-\u045f\u2000-\u206f\u3000-\u9fff]')", \
      change "($0)")

constexpr Entry kEntries[] = {
    {"$add", "(INT64, INT64", "$0 + $1"},
    {"$add", "(NUMERIC", "$0 + $1"},
    {"$add", "(FLOAT64", TARN_CHECKED("+")},
    {"$subtract", "(INT64", "$0 - $1"},
    {"$subtract", "(NUMERIC", "$0 - $1"},
    {"$subtract", "(FLOAT64", TARN_CHECKED("-")},
    {"$multiply", "(INT64, INT64", "$0 * $1"},
    {"$multiply", "(NUMERIC", TARN_NUMERIC("$0 * $1")},
    {"$multiply", "(FLOAT64", TARN_CHECKED("*")},
    {"$divide", "(INT64", "double($0) / double($1)"},
    {"$divide", "(FLOAT64", TARN_CHECKED("/")},
    {"$negate", "(INT64", "-$0"},
    {"$negate", "(FLOAT64", "-$0"},
    {"$negate", "(NUMERIC", TARN_NUMERIC("0") " - $0"},  // a bare minus keeps 34 digits
    {"DIV", "(INT64", "$0 div $1"},
    {"MOD", "(INT64", "$0 % $1"},
    {"MOD", "(NUMERIC", "$0 % $1"},
    {"ABS", "(INT64", "abs($0)"},
    {"ABS", "(FLOAT64", "abs($0)"},
    {"ABS", "(NUMERIC", "IF($0 < 0, " TARN_NUMERIC("0") " - $0, $0)"},
    {"SIGN", "(INT64", "bigint(signum($0))"},
    {"SIGN", "(FLOAT64", "IF($0 = 0, 0D, signum($0))"},
    {"SIGN", "(NUMERIC", TARN_NUMERIC("signum($0)")},
    {"SAFE_ADD", "(INT64", "try_add($0, $1)"},
    {"SAFE_SUBTRACT", "(INT64", "try_subtract($0, $1)"},
    {"SAFE_MULTIPLY", "(INT64", "try_multiply($0, $1)"},
    {"SAFE_NEGATE", "(INT64", "try_subtract(0L, $0)"},
    {"SAFE_DIVIDE", "(INT64", "try_divide(double($0), double($1))"},
    {"SAFE_DIVIDE", "(FLOAT64", "IF($1 = 0, NULL, " TARN_CHECKED("/") ")"},
    {"FLOOR", "(FLOAT64", TARN_FLOOR("$0")},
    {"FLOOR", "(NUMERIC", TARN_NUMERIC("floor($0)")},
    {"CEIL", "(FLOAT64", "-" TARN_FLOOR("(-$0)")},
    {"CEIL", "(NUMERIC", TARN_NUMERIC("ceil($0)")},
    {"IS_INF", "", "abs($0) = " TARN_INFINITY},
    {"IS_NAN", "", "$0 = double('nan')"},
    {"SQRT", "(FLOAT64", TARN_UNLESS("$0 < 0", "sqrt($0)")},
    {"EXP", "(FLOAT64", TARN_UNLESS("$0 > 709", "exp($0)")},
    {"LN", "(FLOAT64", TARN_UNLESS("$0 <= 0", "ln($0)")},
    {"LOG", "(FLOAT64)", TARN_UNLESS("$0 <= 0", "ln($0)")},
    {"LOG10", "(FLOAT64", TARN_UNLESS("$0 <= 0", "log10($0)")},
    {"POW", "(FLOAT64", TARN_UNLESS("abs(pow($0, $1)) >= " TARN_INFINITY, "pow($0, $1)")},
    {"SIN", "", TARN_UNLESS("abs($0) = " TARN_INFINITY, "sin($0)")},
    {"COS", "", TARN_UNLESS("abs($0) = " TARN_INFINITY, "cos($0)")},
    {"ATAN", "", "atan($0)"},
    {"$bitwise_and", "(INT64", "$0 & $1"},
    {"$bitwise_or", "(INT64", "$0 | $1"},
    {"$bitwise_xor", "(INT64", "$0 ^ $1"},
    {"$bitwise_not", "(INT64", "~$0"},
    {"$shift_left", "(INT64", TARN_UNLESS("$1 NOT BETWEEN 0 AND 63", "shiftleft($0, int($1))")},
    {"$shift_right", "(INT64",
     TARN_UNLESS("$1 NOT BETWEEN 0 AND 63", "shiftrightunsigned($0, int($1))")},
    {"BIT_COUNT", "(INT64", "bigint(bit_count($0))"},

    {"$like", "(STRING", TARN_UNLESS("contains($1, chr(92))", "$0 LIKE $1")},
    {"LENGTH", "", "bigint(length($0))"},
    {"CHAR_LENGTH", "", "bigint(length($0))"},
    {"BYTE_LENGTH", "", "bigint(octet_length($0))"},
    {"STARTS_WITH", "", "startswith($0, $1)"},
    {"ENDS_WITH", "", "endswith($0, $1)"},
    {"STRPOS", "(STRING", "bigint(instr($0, $1))"},
    {"SUBSTR", "",
     TARN_UNLESS("$2 < 0", "substring($0, IF($1 < 0 AND $1 < -length($0), 1, " TARN_LENGTH(
                               "$1") "), " TARN_LENGTH("$2") ")")},
    {"LEFT", "(STRING", TARN_UNLESS("$1 < 0", "left($0, " TARN_LENGTH("$1") ")")},
    {"RIGHT", "(STRING",
     TARN_UNLESS("$1 < 0", "IF($1 IS NULL, NULL, right($0, " TARN_LENGTH("$1") "))")},
    {"LOWER", "(STRING", TARN_RECASED("lower")},
    {"UPPER", "(STRING", TARN_RECASED("upper")},
    {"TRIM", "(STRING)", "TRIM(BOTH " TARN_SPACES " FROM $0)"},
    {"LTRIM", "(STRING)", "TRIM(LEADING " TARN_SPACES " FROM $0)"},
    {"RTRIM", "(STRING)", "TRIM(TRAILING " TARN_SPACES " FROM $0)"},
    {"TRIM", "(STRING, STRING", "TRIM(BOTH $1 FROM $0)"},
    {"LTRIM", "(STRING, STRING", "TRIM(LEADING $1 FROM $0)"},
    {"RTRIM", "(STRING, STRING", "TRIM(TRAILING $1 FROM $0)"},
    {"LPAD", "(STRING", TARN_PADDED("lpad")},
    {"RPAD", "(STRING", TARN_PADDED("rpad")},
    {"REPEAT", "(STRING",
     TARN_UNLESS("$1 < 0 OR $1 * octet_length($0) > 100000", "repeat($0, int($1))")},
    {"REPLACE", "(STRING", "replace($0, $1, $2)"},
    {"REVERSE", "(STRING", "reverse($0)"},
    {"SPLIT", "(STRING",
     TARN_UNLESS("$1 = '' OR contains($1, chr(92))", R"(split($0, concat(r'\Q', $1), -1))")},
    {"TO_HEX", "", "lower(hex($0))"},
    {"MD5", "", "unhex(md5($0))"},
    {"SHA1", "", "unhex(sha1($0))"},
    {"SHA256", "", "unhex(sha2($0, 256))"},
    {"SHA512", "", "unhex(sha2($0, 512))"},

    {"$offset", "", "$0[int($1)]"},
    {"$ordinal", "", "$0[int($1 - 1)]"},
    {"$safe_offset", "", "get($0, try_cast($1 AS INT))"},
    {"$safe_ordinal", "", "get($0, try_cast(try_subtract($1, 1L) AS INT))"},
    {"ARRAY_FIRST", "", "element_at($0, 1)"},
    {"ARRAY_LAST", "", "element_at($0, -1)"},
    {"ARRAY_LENGTH", "", "bigint(array_size($0))"},
    {"ARRAY_REVERSE", "", "reverse($0)"},
    {"ARRAY_TO_STRING", "(ARRAY<STRING>, STRING)", "array_join($0, $1)"},
    {"ARRAY_TO_STRING", "(ARRAY<STRING>, STRING, STRING)", "array_join($0, $1, $2)"},
    {"GENERATE_ARRAY", "(INT64",
     TARN_UNLESS("($1 - $0) / $2 > 1000000",
                 "IF(($1 - $0) / $2 < 0, array(), sequence($0, $1, $2))")},
};

// $1 is what a value that cannot be cast gives.
struct CastEntry {
  TypeKind from;
  TypeKind to;
  std::string_view sql;
};

// Text that is neither plainly `good` nor plainly `bad` is left to the local engine.
#define TARN_PARSED(good, value, bad)                                          \
  "CASE WHEN $0 IS NULL THEN NULL WHEN $0 RLIKE r'\\A" good "\\z' THEN " value \
  " WHEN $0 = '' OR $0 RLIKE r'" bad "' THEN $1 ELSE raise_error('unfit') END"

constexpr CastEntry kCasts[] = {
    {kBool, kInt64, "bigint($0)"},
    {kBool, kString, "string($0)"},
    {kInt64, kBool, "$0 <> 0"},
    {kInt64, kFloat64, "double($0)"},
    {kInt64, kNumeric, TARN_NUMERIC("$0")},
    {kInt64, kString, "string($0)"},
    {kFloat64, kInt64,
     "IF($0 < -9223372036854775808D OR $0 >= 9223372036854775808D, $1, bigint(" TARN_ROUNDED "))"},
    {kNumeric, kFloat64, "double($0)"},
    {kNumeric, kInt64, "IF($0 IS NULL, NULL, coalesce(try_cast(round($0, 0) AS BIGINT), $1))"},
    {kNumeric, kString, "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM string($0)))"},
    {kDate, kString, "string($0)"},
    {kString, kBytes, "binary($0)"},
    {kBytes, kString, "IF(NOT is_valid_utf8(string($0)), $1, string($0))"},
    {kString, kInt64, TARN_PARSED("-?[0-9]{1,18}", "bigint($0)", "[.,/g-wyzG-WYZ]")},
    {kString, kFloat64,
     TARN_PARSED("-?[0-9]{1,30}([.][0-9]{1,30})?", "double($0)",
                 "[,/b-dghj-mo-su-wzB-DGHJ-MO-SU-WZ]")},
    {kString, kNumeric,
     TARN_PARSED("-?[0-9]{1,28}([.][0-9]{1,9})?", TARN_NUMERIC("$0"), "[,/a-df-zA-DF-Z]")},
    {kString, kDate,
     TARN_PARSED("[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}", "coalesce(try_cast($0 AS DATE), $1)",
                 "[.,/a-zA-Z]")},
};

// As many as Tarn's own rounding of a FLOAT64 computes exactly.
constexpr int64_t kMostFloatDigits = 4;

// A product that lands on a half is rounded by the sign of its error, which splitting the value
// into two halves of 26 bits gives exactly.
Term RoundFloat(const Term& value, int64_t digits) {
  if (digits == 0) return Apply(TARN_ROUNDED, value, kFloat64);
  const std::string scale = Format("1e{}D", digits);
  const std::string product = Format("(abs($0) * {})", scale);
  const std::string_view high = "(abs($0) * 134217729D - (abs($0) * 134217729D - abs($0)))";
  const std::string error =
      Format("({0} * {1} - {2}) + (abs($0) - {0}) * {1}", high, scale, product);
  return Apply(Format("CASE WHEN abs($0) >= " TARN_INFINITY " THEN $0"
                      " WHEN {0} > 2e15D THEN raise_error('unfit') ELSE signum($0) * IF(abs({0} - "
                      "rint({0})) = 0.5D, {0} + IF({1} < 0, -0.5D, 0.5D), rint({0})) / {2} END",
                      product, error, scale),
               value, kFloat64);
}

std::optional<Term> Round(std::string_view name, Terms arguments) {
  const Term& value = arguments[0];
  const std::optional<Value>& places = arguments[1].constant;
  if (arguments.size() > 2 || !places || places->is_null()) return std::nullopt;
  const int64_t digits = places->integer();
  if (digits < 0 || digits > kNumericScale) return std::nullopt;
  if (value.type.Is(kNumeric)) {
    return Apply(name == "ROUND" ? Format(TARN_NUMERIC("round($0, {})"), digits)
                                 : Format("$0 - $0 % " TARN_NUMERIC("1e-{}BD"), digits),
                 value, kNumeric);
  }
  if (!value.type.Is(kFloat64)) return std::nullopt;
  if (name == "ROUND" && digits <= kMostFloatDigits) return RoundFloat(value, digits);
  if (digits > 0) return std::nullopt;
  return Apply("signum($0) * " TARN_FLOOR("abs($0)"), value, kFloat64);
}

bool Repeats(std::string_view text, size_t argument) {
  const std::string mention = Format("${}", argument);
  return text.find(mention) != text.rfind(mention);
}

bool HoldsDay(const Type& type) {
  return type.Is(kDate) || type.Is(kDatetime) || type.Is(kTimestamp);
}

}  // namespace

Term Apply(std::string_view text, Terms arguments, const Type& result) {
  bool too_long = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    too_long |= arguments[i].sql.size() > kLongestRepeatedSql && Repeats(text, i);
  }
  if (!too_long) return {FillTemplate(text, arguments), result};
  const Term all = Record(arguments);
  std::vector<Term> bound;
  for (size_t i = 0; i < arguments.size(); ++i) bound.push_back(Member({"p", all.type}, i));
  return {Format("transform(array({}), p -> {})[0]", all.sql, FillTemplate(text, bound)), result};
}

// Spark rounds a quotient to more digits first, which could carry into the last one kept. So the
// dividend is cut to what the divisor goes into exactly, at ten digits.
Term DivideNumerics(const Term& dividend, const Term& divisor) {
  return Apply(TARN_NUMERIC("($0 - $0 % ($1 * 0.0000000001BD)) / $1"), {{dividend, divisor}},
               kNumeric);
}

std::optional<Term> LowerFunction(const sql::Function& function, Terms arguments,
                                  const Type& result) {
  const std::string_view name = function.name();
  if (arguments.size() == 2) {
    if (auto term = BoundedArithmetic(name, arguments[0], arguments[1])) return term;
  }
  for (const Entry& entry : kEntries) {
    if (entry.name == name && function.signature.starts_with(entry.parameters)) {
      return Apply(entry.sql, arguments, result);
    }
  }
  if (name == "ROUND" || name == "TRUNC") return Round(name, arguments);
  if (name == "$divide" && result.Is(kNumeric)) return DivideNumerics(arguments[0], arguments[1]);
  if (name == "SAFE_DIVIDE" && result.Is(kNumeric)) {
    return DivideNumerics(arguments[0], Apply("IF($0 = 0, NULL, $0)", arguments[1], kNumeric));
  }
  if (name == "CONCAT" || name == "ARRAY_CONCAT") {
    return Term(Format("concat({})", ListSql(arguments)), result);
  }
  if (name == "JSON_VALUE" || name == "JSON_EXTRACT_SCALAR") return LowerJsonValue(arguments);
  if (name.starts_with("REGEXP_")) return LowerRegexp(function, arguments, result);
  if (auto term = LowerOperator(name, arguments, result)) return term;
  return LowerTimeFunction(name, arguments, result);
}

std::optional<Term> LowerCast(const Term& value, const Type& to, bool safe) {
  if (value.type.SameShape(to)) return value.As(to);
  if (HoldsDay(value.type) && (HoldsDay(to) || to.Is(kTime))) return ConvertTime(value, to.kind());
  for (const CastEntry& entry : kCasts) {
    if (!value.type.Is(entry.from) || !to.Is(entry.to)) continue;
    const Term otherwise = safe ? Constant(Value::Null(to)) : Term("raise_error('unfit')", to);
    // The error must not be raised before the entry asks for it, as an argument would be.
    const std::string text = FillTemplate(entry.sql, {{Term("$0", value.type), otherwise}});
    Term result = Apply(text, value, to);
    if (!IsNumber(entry.from) || !IsNumber(entry.to)) return result;
    return std::move(result).Bounded(value.bound + 1);
  }
  return std::nullopt;
}

}  // namespace tarn::engine::spark
