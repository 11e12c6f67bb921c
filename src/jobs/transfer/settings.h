// Reading the kinds of setting that loads, external tables and extracts share.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/json.h"
#include "values/text/utf8.h"

namespace tarn::jobs {

// The choice that the member names, in any letter case; the first if it is unset.
template <typename T>
Result<T> GetChoice(const JsonObject& json, std::string_view key,
                    std::initializer_list<std::pair<std::string_view, T>> choices) {
  TARN_TRY(const std::string given, GetString(json, key));
  for (const auto& [name, value] : choices) {
    if (given.empty() || EqualsIgnoreCase(name, given)) return value;
  }
  return Invalid("Invalid value for {}: {} is not a valid value", key, given);
}

// A member that is an object of the space-separated `known` settings; empty if it is unset.
inline Result<JsonObject> GetSettings(const JsonObject& json, std::string_view key,
                                      std::string_view known) {
  TARN_TRY(const JsonObject* settings, GetObject(json, key));
  if (settings == nullptr) return JsonObject();
  TARN_CHECK(RefuseUnknown(*settings, key, known));
  return *settings;
}

inline Result<std::string> ReadDelimiter(std::string_view given) {
  if (given == "\\t" || given == "tab") return "\t";
  if (CharacterUnits::Count(given) != 1 || given == "\n" || given == "\r") {
    return Invalid("The field delimiter must be a single character, and no line break: '{}'",
                   given);
  }
  return std::string(given);
}

}  // namespace tarn::jobs
