// Putting what users wrote in a pipeline into SQL, so that it cannot become anything else.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tarn::services::pipelines {

// The names of a node's columns. As in SQL, case does not tell two apart.
using Columns = std::vector<std::string>;

bool Has(const Columns& columns, std::string_view name);

// Quoted, with commas between them.
std::string NameList(std::span<const std::string> names);

// `invalid` unless `name` is one of `columns`.
Status CheckColumn(const Columns& columns, std::string_view name);
// The member `key` of `settings`, which lists some of `columns`, each once.
Result<Columns> ChosenColumns(const JsonObject& settings, std::string_view key,
                              const Columns& columns);

// Each fails unless `text` is exactly one of its kind. The SQL has no comment or semicolon at its
// end, so more can follow it.
Result<std::string> TableSql(std::string_view text);
Result<std::string> ExpressionSql(std::string_view text);
Result<std::string> QuerySql(std::string_view text);

}  // namespace tarn::services::pipelines
