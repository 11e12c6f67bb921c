// Log entries as the rows of a sink's tables, whose columns grow to fit them.
#pragma once

#include "base/json.h"

namespace tarn::services::logging {

// `text` with an underscore for each character that cannot be in a table's or a column's name.
std::string PlainName(std::string_view text);

// Names that users chose are in lower case, and what is null or empty is left out. An audit entry's
// payload is `protopayload_auditlog`, with its free-form members as JSON text.
JsonObject RowOfEntry(const JsonObject& entry);

// Adds to `fields`, a TableSchema's, the columns that `row` needs. False, changing nothing, if a
// member does not fit the type that its column already has, or can have no column.
bool FitRow(JsonArray& fields, const JsonObject& row);

}  // namespace tarn::services::logging
