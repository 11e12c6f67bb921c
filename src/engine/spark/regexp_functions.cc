// The regular expressions that RE2 and Java read alike, and that Java matches without exponential
// backtracking.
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

// Java's form of `pattern`, which RE2 has accepted.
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

}  // namespace

std::optional<Term> LowerRegexp(const sql::Function& function, Terms arguments,
                                const Type& result) {
  const std::optional<Value>& pattern = arguments[1].constant;
  const bool extracts =
      function.name() == "REGEXP_EXTRACT" && IsOne(arguments[2]) && IsOne(arguments[3]);
  if (!extracts && function.name() != "REGEXP_CONTAINS") return std::nullopt;
  if (!pattern || pattern->is_null() || !pattern->type().Is(TypeKind::kString)) return std::nullopt;
  std::vector<Value> trial = {Value::String("")};
  for (const Term& argument : arguments.subspan(1)) trial.push_back(*argument.constant);
  if (!Invoke(function.kernel, trial, result).ok()) return std::nullopt;
  const std::optional<JavaPattern> java = ForJava(pattern->text());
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

}  // namespace tarn::engine::spark
