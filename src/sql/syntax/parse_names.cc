// Names, quoted literals, types and options.
#include <algorithm>
#include <cstdint>

#include "sql/syntax/grammar.h"

namespace tarn::syntax {
namespace {

using Kind = Token::Kind;

ast::Path SplitPath(SourceLocation at, std::string_view text) {
  ast::Path path{.at = at};
  const size_t colon = text.find(':');
  const bool has_domain = colon != std::string_view::npos && text.find('.') < colon;
  size_t start = 0;
  for (size_t i = has_domain ? colon + 1 : 0; i < text.size(); ++i) {
    const bool legacy = text[i] == ':' && path.parts.empty();
    if (!legacy && text[i] != '.') continue;
    path.legacy_colon |= legacy;
    path.parts.emplace_back(text.substr(start, i - start));
    start = i + 1;
  }
  path.parts.emplace_back(text.substr(start));
  return path;
}

bool AtWordOrNumber(const Cursor& in, size_t ahead) {
  return in.At(Kind::kWord, ahead) || in.At(Kind::kKeyword, ahead) ||
         in.At(Kind::kInteger, ahead) || in.At(Kind::kFloat, ahead);
}

// Appends the rest of a name such as `sales-2024`. The lexer takes the dot of `sales-2024.d` as
// part of a number, so this may run on into the next part of the path.
void AppendDashedRest(Cursor& in, std::string& text) {
  while (in.Touches() &&
         (AtWordOrNumber(in, 0) || (in.At("-") && in.Touches(1) && AtWordOrNumber(in, 1)))) {
    text += in.TextOf(in.Take());
  }
}

int64_t ParseTypeParameter(Cursor& in) {
  const std::optional<int64_t> value =
      in.At(Kind::kInteger) ? ParseInteger(in.TextOf(in.Peek())) : std::nullopt;
  if (!value) in.FailExpected("integer literal");
  in.Take();
  return value.value_or(0);
}

ast::Type ParseAnyType(Cursor& in, bool column);

ast::TypePtr ParseInnerType(Cursor& in, bool column) {
  ast::Type type = ParseAnyType(in, column);
  if (column) {
    type.not_null = in.Accept("NOT NULL");
    type.options = ParseOptions(in);
  }
  return std::make_shared<ast::Type>(std::move(type));
}

std::vector<ast::Field> ParseFields(Cursor& in, bool column) {
  if (in.Accept("<>")) return {};
  in.Expect("<");
  return ParseListUntil(in, ">", [column](Cursor& inside) {
    const bool named = inside.AtName() && !inside.At("COLLATE", 1) &&
                       (inside.AtName(1) || inside.At(Kind::kKeyword, 1));
    ast::Field field;
    if (named) field.name = ParseIdentifier(inside);
    field.type = ParseInnerType(inside, column);
    return field;
  });
}

ast::Type ParseAnyType(Cursor& in, bool column) {
  const Cursor::Level level(in);
  ast::Type type{.at = in.here()};
  if (in.At("ARRAY") || in.At("RANGE")) {
    type.kind = in.Take().key == "ARRAY" ? ast::Type::Kind::kArray : ast::Type::Kind::kRange;
    in.Expect("<");
    type.element = ParseInnerType(in, column);
    in.Expect(">");
  } else if (in.Accept("STRUCT")) {
    type.kind = ast::Type::Kind::kStruct;
    type.fields = ParseFields(in, column);
  } else {
    type.name = in.Accept("INTERVAL") ? "INTERVAL" : ParseDottedPath(in).ToString();
    if (in.At("(")) type.parameters = ParseParenthesizedList(in, ParseTypeParameter);
  }
  if (in.Accept("COLLATE")) type.collation = ParseQuoted(in);
  return type;
}

ast::Option ParseOption(Cursor& in) {
  ast::Option option{.name = ParseIdentifier(in)};
  in.Expect("=");
  option.value = ParseExpr(in);
  return option;
}

}  // namespace

ast::Identifier ParseIdentifier(Cursor& in) {
  if (!in.AtName()) in.FailUnexpected();
  const Token& token = in.Take();
  return {token.at, std::string(in.TextOf(token))};
}

ast::Identifier ParseAlias(Cursor& in) {
  return in.Accept("AS") || in.AtName() ? ParseIdentifier(in) : ast::Identifier();
}

ast::Path ParseDottedPath(Cursor& in) {
  const SourceLocation at = in.here();
  std::string text = ParseIdentifier(in).name;
  while (in.Accept(".")) text += '.' + ParseIdentifier(in).name;
  return SplitPath(at, text);
}

ast::Path ParsePath(Cursor& in) {
  const SourceLocation at = in.here();
  std::string text;
  std::string_view quoted;  // the last identifier, if it is in backticks
  while (in.status().ok()) {
    quoted = in.At(Kind::kQuotedName) ? in.TextOf(in.Peek()) : "";
    if (!quoted.empty()) {
      text += in.TextOf(in.Take());
    } else {
      // A project may start with a keyword, as in `new-shop`.
      const bool dashed = in.At(Kind::kKeyword) && in.At("-", 1) && in.Touches(1);
      text += dashed ? std::string(in.TextOf(in.Take())) : ParseIdentifier(in).name;
      AppendDashedRest(in, text);
      if (text.ends_with('.')) continue;
    }
    if (!in.At(".") && !(in.At(":") && in.Touches() && in.Touches(1))) break;
    text += in.Take().key;
    if (in.At("*")) break;
  }
  if (in.At("*") && in.Touches()) text += in.Take().key;
  ast::Path path = SplitPath(at, text);
  path.last_identifier_parts = std::min(SplitPath(at, quoted).parts.size(), path.parts.size());
  if (quoted.empty() && path.parts.size() > 1 && path.parts.back().find('-') != std::string::npos) {
    in.Fail(at, Format("Table name contains '-' character. It needs to be quoted: `{}`", text));
  }
  return path;
}

std::string ParseQuoted(Cursor& in, Kind kind) {
  if (!in.At(kind)) in.FailExpected("string literal");
  std::string value(in.TextOf(in.Take()));
  while (in.At(Kind::kString) || in.At(Kind::kBytes)) {
    if (!in.At(kind)) {
      in.Fail(in.here(), "string and bytes literals cannot be concatenated");
    } else if (in.Touches()) {
      in.Fail(in.here(),
              "concatenated string literals must be separated by whitespace or comments");
    }
    value += in.TextOf(in.Take());
  }
  return value;
}

ast::TypePtr ParseTypeName(Cursor& in) { return ParseInnerType(in, /*column=*/false); }

ast::Type ParseColumnType(Cursor& in) { return ParseAnyType(in, /*column=*/true); }

ast::TypePtr ParseTableColumns(Cursor& in) {
  ast::Type type{.at = in.here(), .kind = ast::Type::Kind::kStruct};
  type.fields = ParseFields(in, /*column=*/false);
  return std::make_shared<ast::Type>(std::move(type));
}

std::vector<ast::Option> ParseOptionList(Cursor& in) {
  in.Expect("(");
  return ParseListUntil(in, ")", ParseOption);
}

std::vector<ast::Option> ParseOptions(Cursor& in) {
  return in.Accept("OPTIONS") ? ParseOptionList(in) : std::vector<ast::Option>();
}

}  // namespace tarn::syntax
