// Search and vector indexes, each kept as a resource below its table. They are definitions only:
// SEARCH and VECTOR_SEARCH always scan.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

Result<Outcome> RunCreateIndex(Context& context, const ast::CreateIndex& statement,
                               std::string_view text);
Result<Outcome> RunDropIndex(Context& context, const ast::DropIndex& statement);

// The table's index of this kind, or nullptr. Its document has `name`, `columns`, `ddl` and its
// options.
catalog::ResourcePtr FindIndex(const Services& services, const catalog::TableName& table,
                               ast::IndexKind kind);

// The kinds of value that a search index with this document takes.
Result<std::vector<TypeKind>> IndexedKinds(const JsonObject& index);

}  // namespace tarn::jobs
