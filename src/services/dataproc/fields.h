// Readers of the members that several of Dataproc's documents have.
#pragma once

#include "base/clock.h"
#include "base/json.h"

namespace tarn::services::dataproc {

// The object at `key`, or an empty one, if it sets only the space-separated `known` members.
Result<const JsonObject*> GetSection(const JsonObject& object, std::string_view key,
                                     std::string_view known);
// A Duration such as "600s", within the bounds.
Result<std::optional<Micros>> GetDuration(const JsonObject& object, std::string_view key,
                                          Micros least, Micros most);
Result<int> GetCount(const JsonObject& object, std::string_view key, int fallback);
// `pattern` is a regular expression for all of `id`, and `rule` says the same in words.
Status CheckId(std::string_view title, std::string_view id, const char* pattern,
               std::string_view rule);

std::string NewUuid();

// The parts of "projects/P/regions/R/COLLECTION/ID", or of one with "locations".
struct Name {
  explicit Name(std::string_view name);
  // "projects/P/regions/R/" and then `rest`.
  std::string InRegion(std::string_view rest) const;

  std::string project;
  std::string region;
  std::string collection;
  std::string id;
};

}  // namespace tarn::services::dataproc
