#include "values/json/path.h"

#include "values/json/json.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

using std::string_view;

bool IsKeyCharacter(char c) {
  return IsAsciiAlphanumeric(c) || !IsAscii(c) || string_view("_-: \t\n").find(c) != kNotFound;
}

bool TakePrefix(string_view& rest, string_view prefix) {
  if (!StartsWithIgnoreCase(rest, prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

void SkipSpaces(string_view& rest) {
  while (TakePrefix(rest, " ")) continue;
}

JsonPathMode TakeMode(string_view& rest) {
  const auto take_word = [&](string_view word) {
    SkipSpaces(rest);
    return TakePrefix(rest, word);
  };
  const string_view whole = rest;
  const bool recursive_first = take_word("recursive ");
  if (!take_word("lax ")) {
    rest = whole;
    return JsonPathMode::kStrict;
  }
  const bool recursive = recursive_first || take_word("recursive ");
  SkipSpaces(rest);
  return recursive ? JsonPathMode::kLaxRecursive : JsonPathMode::kLax;
}

std::optional<std::string> TakeBareKey(string_view& rest) {
  const string_view key(rest.begin(), std::ranges::find_if_not(rest, IsKeyCharacter));
  rest.remove_prefix(key.size());
  return key.empty() ? std::nullopt : std::optional(std::string(key));
}

// `rest` follows the opening quote. A backslash escapes a quote or a backslash.
std::optional<std::string> TakeQuotedKey(string_view& rest, char quote) {
  std::string key;
  for (size_t at = 0; at < rest.size(); ++at) {
    if (rest[at] == quote) {
      rest.remove_prefix(at + 1);
      return key;
    }
    if (rest[at] == '\\' && at + 1 < rest.size() &&
        (rest[at + 1] == quote || rest[at + 1] == '\\')) {
      ++at;
    }
    key += rest[at];
  }
  return std::nullopt;
}

std::optional<size_t> IndexOf(string_view text) {
  const std::optional<int64_t> index = ParseInteger(text);
  return index && *index >= 0 ? std::optional<size_t>(*index) : std::nullopt;
}

// If `typed`, only brackets give an index, and they give nothing else.
std::optional<JsonStep> TakeStep(string_view& rest, bool legacy, bool typed) {
  std::optional<std::string> key;
  if (TakePrefix(rest, ".")) {
    key = !legacy && TakePrefix(rest, "\"") ? TakeQuotedKey(rest, '"') : TakeBareKey(rest);
    if (key && typed) return JsonStep{.key = std::move(key)};
  } else if (TakePrefix(rest, "[")) {
    SkipSpaces(rest);
    const bool quoted = legacy && TakePrefix(rest, "'");
    key = quoted ? TakeQuotedKey(rest, '\'') : TakeBareKey(rest);
    SkipSpaces(rest);
    if (!key || !TakePrefix(rest, "]")) return std::nullopt;
    if (!quoted) key = std::string(TrimSpace(*key));
    if (typed)
      return IndexOf(*key) ? std::optional(JsonStep{.index = IndexOf(*key)}) : std::nullopt;
  }
  return key ? std::optional(JsonStep{key, IndexOf(*key)}) : std::nullopt;
}

Error BadToken(string_view token) {
  for (const string_view unsupported : {"..", "*", "@"}) {
    if (token.substr(0, 2).find(unsupported) != kNotFound) {
      return QueryError("Unsupported operator in JSONPath: {}", unsupported);
    }
  }
  return QueryError("Invalid token in JSONPath at: {}", token);
}

}  // namespace

Result<JsonPath> JsonPath::Parse(string_view text, JsonPathSyntax syntax) {
  JsonPath path;
  if (syntax == JsonPathSyntax::kWithMode) path.mode = TakeMode(text);
  if (!TakePrefix(text, "$")) return QueryError("JSONPath must start with '$'");
  const bool legacy = syntax == JsonPathSyntax::kLegacy;
  const bool typed = syntax == JsonPathSyntax::kEditing || path.mode != JsonPathMode::kStrict;
  while (!text.empty() && (!legacy || text != ".")) {
    const string_view token = text;
    std::optional<JsonStep> step = TakeStep(text, legacy, typed);
    if (!step) return BadToken(token);
    if (path.steps.size() == kMaxJsonDepth) {
      return QueryError("JSONPath has more than {} steps", kMaxJsonDepth);
    }
    path.steps.push_back(*std::move(step));
  }
  return path;
}

bool IsBareJsonKey(string_view key) {
  return !key.empty() && std::ranges::all_of(key, IsKeyCharacter);
}

bool EnterMember(JsonScanner& scanner, string_view key) {
  if (!scanner.Take('{')) return false;
  std::string buffer;
  do {
    const string_view quoted = scanner.ReadKey();
    if (quoted.empty()) return false;
    if (quoted.size() >= key.size() + 2 && Unquoted(quoted, buffer) == key) return true;
  } while (!scanner.ReadValue().empty() && scanner.Take(','));
  return false;
}

bool EnterElement(JsonScanner& scanner, size_t index) {
  if (!scanner.Take('[')) return false;
  for (; index > 0; --index) {
    if (scanner.ReadValue().empty() || !scanner.Take(',')) return false;
  }
  return true;
}

string_view FindJson(string_view json, std::span<const JsonStep> steps) {
  JsonScanner scanner(json, JsonScanner::Syntax::kLenient);
  for (const JsonStep& step : steps) {
    const bool entered = scanner.Peek() == '[' ? step.index && EnterElement(scanner, *step.index)
                                               : step.key && EnterMember(scanner, *step.key);
    if (!entered) return {};
  }
  return scanner.ReadValue();
}

}  // namespace tarn
