// Functions of a constant pattern: regular expressions, time formats and JSON paths.
#include <re2/re2.h>

#include <algorithm>

#include "engine/spark/functions.h"
#include "engine/spark/types.h"
#include "values/text/utf8.h"

namespace tarn::engine::spark {
namespace {

struct JavaPattern {
  std::string text = "(?d)";  // only a newline ends a line
  int groups = 0;
};

bool Mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Java's form of `pattern`, which RE2 has accepted, if the two read it alike and Java matches it
// without exponential backtracking.
std::optional<JavaPattern> ForJava(std::string_view pattern) {
  for (const std::string_view differs : {"(?", "&&", "[]", "[^]", ")*", ")+", "){", "{,"}) {
    if (Mentions(pattern, differs)) return std::nullopt;
  }
  JavaPattern java;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') {
      const char escaped = pattern[++i];
      if (IsAsciiAlphanumeric(escaped) && !Mentions("dDwW", {&escaped, 1})) {
        return std::nullopt;
      }
      java.text += {c, escaped};
    } else if (c == '[' && in_class) {
      return std::nullopt;
    } else {
      if (c == '(' && !in_class) ++java.groups;
      in_class = c == '[' || (in_class && c != ']');
      java.text += c == '$' && !in_class ? "\\z" : std::string(1, c);
    }
  }
  return java;
}

bool IsOne(const Term& term) {
  return term.constant && !term.constant->is_null() && term.constant->integer() == 1;
}

// An element of a time format, and Java's pattern for it.
struct Element {
  char letter;
  std::string_view java;
  bool of_clock = false;
};

constexpr Element kElements[] = {{'Y', "yyyy"},     {'y', "yy"},       {'m', "MM"},
                                 {'d', "dd"},       {'j', "DDD"},      {'F', "yyyy-MM-dd"},
                                 {'b', "MMM"},      {'B', "MMMM"},     {'a', "EEE"},
                                 {'A', "EEEE"},     {'Q', "Q"},        {'H', "HH", true},
                                 {'M', "mm", true}, {'S', "ss", true}, {'T', "HH:mm:ss", true}};

std::optional<std::string_view> ConstantText(const Term& term) {
  if (!term.constant || term.constant->is_null() || !term.type.Is(TypeKind::kString)) {
    return std::nullopt;
  }
  return term.constant->text();
}

}  // namespace

std::optional<Term> LowerRegexp(const sql::Function& function, Terms arguments,
                                const Type& result) {
  const std::optional<std::string_view> pattern = ConstantText(arguments[1]);
  const bool extracts =
      function.name() == "REGEXP_EXTRACT" && IsOne(arguments[2]) && IsOne(arguments[3]);
  if (!extracts && function.name() != "REGEXP_CONTAINS") return std::nullopt;
  if (!pattern) return std::nullopt;
  std::vector<Value> trial = {Value::String("")};
  for (const Term& argument : arguments.subspan(1)) trial.push_back(*argument.constant);
  if (!Invoke(function.kernel, trial, result).ok()) return std::nullopt;
  const std::optional<JavaPattern> java = ForJava(*pattern);
  if (!java) return std::nullopt;
  const Term operands[] = {arguments[0], Constant(Value::String(java->text))};
  if (!extracts) return Apply("$0 RLIKE $1", operands, result);
  // Spark gives an empty string for a group that took no part.
  if (java->groups > 0 && (Mentions(java->text, "|") || Mentions(java->text, ")?"))) {
    return std::nullopt;
  }
  return Apply(Format("IF($0 RLIKE $1, regexp_extract($0, $1, {}), NULL)", java->groups), operands,
               result);
}

std::optional<Term> FormatTime(const Term& format, const Term& time) {
  std::optional<std::string_view> rest = ConstantText(format);
  if (!rest || rest->empty()) return std::nullopt;
  std::vector<std::string> parts;
  while (!rest->empty()) {
    const size_t plain = std::min(rest->find('%'), rest->size());
    if (plain > 0) {
      parts.push_back(Constant(Value::String(rest->substr(0, plain))).sql);
      rest->remove_prefix(plain);
      continue;
    }
    const Element* element =
        std::ranges::find(kElements, rest->size() > 1 ? (*rest)[1] : '%', &Element::letter);
    if (element == std::end(kElements) || (element->of_clock && time.type.Is(TypeKind::kDate))) {
      return std::nullopt;
    }
    parts.push_back(Format("date_format(timestamp_micros($0), '{}')", element->java));
    rest->remove_prefix(2);
  }
  return Apply(Format("CASE WHEN year(timestamp_micros($0)) < 1000 THEN raise_error('unfit') WHEN "
                      "$0 IS NOT NULL THEN concat({}) END",
                      Join(parts, ", ")),
               ConvertTime(time, TypeKind::kDatetime), TypeKind::kString);
}

// Spark respells a number that is not a plain integer, and has its own idea of malformed text.
std::optional<Term> LowerJsonValue(Terms arguments) {
  static const RE2 kPlainPath(R"(\$(\.[A-Za-z_]\w*|\[\d{1,9}\])*)");
  const std::optional<std::string_view> path = ConstantText(arguments.back());
  if (arguments.size() != 2 || !path || !RE2::FullMatch(*path, kPlainPath)) return std::nullopt;
  const Term document =
      Apply(R"(IF($0 RLIKE r'-0\b', raise_error('unfit'), parse_json(concat('[', $0, ']'))))",
            arguments[0], TypeKind::kJson);
  const Term found = Apply(
      "IF(variant_get($0, concat(chr(36), '[1]')) IS NULL, variant_get($0, $1), "
      "raise_error('unfit'))",
      {{document, Constant(Value::String(Format("$[0]{}", path->substr(1))))}}, TypeKind::kJson);
  return Apply(
      "CASE WHEN schema_of_variant($0) IN ('STRING', 'BOOLEAN', 'BIGINT') THEN string($0) WHEN "
      "left(schema_of_variant($0), 1) = 'D' THEN raise_error('unfit') END",
      found, TypeKind::kString);
}

}  // namespace tarn::engine::spark
