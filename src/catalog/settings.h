// Checks that several kinds of resource document share.
#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"

namespace tarn::catalog {

// Removes the space-separated `members`: those that only the server sets.
void EraseMembers(JsonObject& document, std::string_view members);

// Checks `labels`, `description` and `friendlyName`.
Status ValidateDescriptive(const JsonObject& document);

// Checks `defaultCollation` and `defaultRoundingMode`.
Status ValidateColumnDefaults(const JsonObject& document);

// A positive number of milliseconds, which it rewrites as the API sends it; nothing if unset.
Result<std::optional<Micros>> TakeMilliseconds(JsonObject& document, std::string_view key);

}  // namespace tarn::catalog
