// From the clauses that shape a table to its draft.
#pragma once

#include "catalog/table.h"
#include "jobs/context.h"
#include "jobs/ddl/options.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

// A column with its options at every depth, and its default as written in `text`.
Result<Field> DefineColumn(Context& context, const ast::ColumnDefinition& column,
                           std::string_view text);
Result<Schema> DefineColumns(Context& context, const std::vector<ast::ColumnDefinition>& columns,
                             std::string_view text);
Status ApplyColumnOptions(Context& context, const std::vector<ast::Option>& options, Field& field);

// Adds the default collation, partitioning, clustering and keys to the draft of table `name`,
// which has its schema.
Status ApplyShape(Context& context, const ast::TableShape& shape, const catalog::TableName& name,
                  catalog::TableDraft& draft);
Status AddConstraint(Context& context, const ast::Constraint& constraint,
                     const catalog::TableName& name, catalog::TableDraft& draft);
// Removes the foreign key called `name`, and says whether there was one.
bool RemoveForeignKey(JsonObject& document, std::string_view name);

// Completes an ExternalDataConfiguration or a JobConfigurationLoad that has had its options: the
// spelling of its format, the connection, the hive columns, and detection if it has no schema.
Status ApplySourceClauses(Context& context, const ast::TableShape& shape, JsonObject& source);

}  // namespace tarn::jobs
