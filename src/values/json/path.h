// JSONPath.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "values/json/scanner.h"

namespace tarn {

enum class JsonPathSyntax {
  kLegacy,    // $.a['b.c'][0], of the JSON_EXTRACT functions
  kStandard,  // $.a."b.c"[0]
  kWithMode,  // the same after an optional `lax` or `lax recursive`
  kEditing,   // the same, where `.0` is only a key and `[0]` only an index
};

// How arrays that a path does not mention are treated.
enum class JsonPathMode { kStrict, kLax, kLaxRecursive };

// Selects a member by `key` or an element by `index`. In most paths `[0]` and `.0` have both.
struct JsonStep {
  std::optional<std::string> key;
  std::optional<size_t> index;
};

struct JsonPath {
  // Fails as `invalidQuery`.
  static Result<JsonPath> Parse(std::string_view text, JsonPathSyntax syntax);

  std::vector<JsonStep> steps;
  JsonPathMode mode = JsonPathMode::kStrict;
};

// A path as a row function's prepared parameter.
template <JsonPathSyntax kSyntax>
struct JsonPathIn : JsonPath {
  static Result<JsonPathIn> Prepare(std::string_view text) {
    TARN_TRY(JsonPath path, JsonPath::Parse(text, kSyntax));
    return JsonPathIn{std::move(path)};
  }
};

// True if `key` can stand in a path without quotes.
bool IsBareJsonKey(std::string_view key);

// Each moves `scanner` from before a value to before that part of it, or gives false if it has no
// such part or is malformed up to there.
bool EnterMember(JsonScanner& scanner, std::string_view key);
bool EnterElement(JsonScanner& scanner, size_t index);

// The value that `steps` lead to, or an empty view. What follows it in `json` is not read.
std::string_view FindJson(std::string_view json, std::span<const JsonStep> steps);

}  // namespace tarn
