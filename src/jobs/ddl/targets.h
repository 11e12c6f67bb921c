// What a statement acts on: its name, its kind, and how the job reports it.
#pragma once

#include "catalog/catalog.h"
#include "jobs/context.h"
#include "jobs/ddl/options.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

// Each of these settles the job's location, so the dataset must exist.
// A table that may be a temporary one.
Result<catalog::TableName> ResolveTableName(Context& context, const ast::Path& path);
// A routine, or a table that is not temporary.
Result<catalog::TableName> ResolveStoredName(Context& context, const ast::Path& path);
// The table that a CREATE or a LOAD DATA makes.
Result<catalog::TableName> ResolveNewTable(Context& context, const ast::Creation& head);

Result<catalog::DatasetName> ResolveDatasetName(Context& context, const ast::Path& path);

// `ddlOperationPerformed`.
enum class Operation { kCreate, kReplace, kSkip, kAlter, kDrop };

// What `head` does, given whether its target `exists`. kCreate for one that does is a failure.
Result<Operation> CreationOperation(const ast::Creation& head, bool exists);
catalog::IfExists IfExistsOf(const ast::Creation& head);

// `verb` and `object` make the statement's type: "CREATE", kExternalTable.
Outcome DdlOutcome(std::string_view verb, ast::Object object, Operation operation,
                   const catalog::TableName& target);

// `invalid` unless "`verb` `object`" is a statement for a table of this kind.
Status CheckKind(std::string_view verb, ast::Object object, const catalog::Table& table);
ast::Object ObjectOf(catalog::TableKind kind);
OptionsOf OptionsOfTable(ast::Object object);

}  // namespace tarn::jobs
