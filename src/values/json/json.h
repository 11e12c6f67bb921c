// The JSON type's canonical text, and SQL values written as JSON.
//
// Canonical text has no spaces; an object's keys are unique (the first wins) and in byte order;
// a string escapes only quotes, backslashes and control characters; and a number is a 64-bit
// integer, signed or not, or else the shortest text of a FLOAT64, with a point or an exponent.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "values/column.h"

namespace tarn {

// Arrays and objects nest at most this deep in a JSON value.
inline constexpr int kMaxJsonDepth = 500;

// What becomes of a number that neither an integer nor a FLOAT64 holds without loss.
enum class WideNumbers { kExact, kRound };

// Appends the canonical form of `text`. Fails as `invalidQuery`, leaving `out` as it was, if that
// is not one JSON value in UTF-8.
Status AppendCanonicalJson(std::string& out, std::string_view text,
                           WideNumbers wide = WideNumbers::kExact);
Result<std::string> CanonicalJson(std::string_view text, WideNumbers wide = WideNumbers::kExact);

// Appends `cell`, which may be NULL, as TO_JSON_STRING writes it.
void AppendAsJson(std::string& out, Cell cell);

// Appends `cell`, which may be NULL, as TO_JSON's canonical text. A number that a FLOAT64 cannot
// hold becomes a string if `stringify_wide_numbers`.
Status AppendToJson(std::string& out, Cell cell, bool stringify_wide_numbers = false);

// Appends UTF-8 `text` as a JSON string, quotes included.
void AppendJsonString(std::string& out, std::string_view text);

// Appends `json`, which has no spaces between tokens, with a line for each member and element.
Status AppendIndentedJson(std::string& out, std::string_view json);

}  // namespace tarn
