// Search indexes, each kept as a resource below its table. They are definitions only: SEARCH gives
// the same rows with or without one, and always scans.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

Result<Outcome> RunCreateSearchIndex(Context& context, const ast::CreateSearchIndex& statement,
                                     std::string_view text);
Result<Outcome> RunDropSearchIndex(Context& context, const ast::DropSearchIndex& statement);

// The table's index, or nullptr. Its document has `name`, `columns`, `ddl` and its options.
catalog::ResourcePtr FindSearchIndex(const Services& services, const catalog::TableName& table);

}  // namespace tarn::jobs
