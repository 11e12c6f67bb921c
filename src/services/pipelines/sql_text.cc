#include "services/pipelines/sql_text.h"

#include <algorithm>

#include "sql/syntax/lexer.h"
#include "sql/syntax/parser.h"

namespace tarn::services::pipelines {
namespace {

// From the first token to the last that is not a semicolon. `text` has been parsed.
Result<std::string> Bare(std::string_view text) {
  TARN_TRY(syntax::Tokens tokens, syntax::Tokenize(text));
  tokens.list.pop_back();
  if (tokens.list.back().key == ";") tokens.list.pop_back();
  const size_t begin = tokens.list.front().begin;
  return std::string(text.substr(begin, tokens.list.back().end - begin));
}

}  // namespace

bool Has(const Columns& columns, std::string_view name) {
  return std::ranges::any_of(columns,
                             [&](const std::string& own) { return EqualsIgnoreCase(own, name); });
}

std::string NameList(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(syntax::QuoteName(name));
  return Join(quoted, ", ");
}

Status CheckColumn(const Columns& columns, std::string_view name) {
  if (name.empty()) return Invalid("Choose a column");
  if (Has(columns, name)) return Ok();
  const std::optional<std::string> meant = ClosestName(name, columns);
  return Invalid("There is no column \"{}\"{}", name,
                 meant ? Format("; Did you mean {}?", *meant) : "");
}

Result<Columns> ChosenColumns(const JsonObject& settings, std::string_view key,
                              const Columns& columns) {
  TARN_TRY(const Columns given, GetStrings(settings, key));
  Columns chosen;
  for (const std::string& name : given) {
    TARN_CHECK(CheckColumn(columns, name));
    if (!Has(chosen, name)) chosen.push_back(name);
  }
  return chosen;
}

Result<std::string> TableSql(std::string_view text) {
  if (text.empty()) return Invalid("Choose a table");
  const std::vector<std::string_view> parts = Split(text, '.');
  if (parts.size() > 1 && std::ranges::count(parts, "") == 0) return syntax::QuoteName(text);
  return Invalid("Name the table as DATASET.TABLE or PROJECT.DATASET.TABLE, not as \"{}\"", text);
}

Result<std::string> ExpressionSql(std::string_view text) {
  if (TrimSpace(text).empty()) return Invalid("Write an expression");
  TARN_CHECK(ParseExpression(text));
  return Bare(text);
}

Result<std::string> QuerySql(std::string_view text) {
  TARN_CHECK(ParseQuery(text));
  return Bare(text);
}

}  // namespace tarn::services::pipelines
