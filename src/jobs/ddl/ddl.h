// DDL, LOAD DATA and EXPORT DATA. Each statement builds the REST document that the catalog takes.
// A dry run checks the statement and changes nothing. `text` is what the tree's spans refer to.
#pragma once

#include "jobs/context.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {

Result<Outcome> RunCreateSchema(Context& context, const ast::CreateSchema& statement);
Result<Outcome> RunUndropSchema(Context& context, const ast::UndropSchema& statement);
Result<Outcome> RunAlterSchema(Context& context, const ast::Alter& statement);
Result<Outcome> RunDropSchema(Context& context, const ast::Drop& statement);

Result<Outcome> RunCreateTable(Context& context, const ast::CreateTable& statement,
                               std::string_view text);
Result<Outcome> RunCreateView(Context& context, const ast::CreateView& statement,
                              std::string_view text);
// These two take views and every kind of table.
Result<Outcome> RunAlterTable(Context& context, const ast::Alter& statement, std::string_view text);
Result<Outcome> RunDropTable(Context& context, const ast::Drop& statement);

Result<Outcome> RunCreateRoutine(Context& context, const ast::CreateRoutine& statement,
                                 std::string_view text);
Result<Outcome> RunDropRoutine(Context& context, const ast::Drop& statement);

Result<Outcome> RunLoadData(Context& context, const ast::LoadData& statement,
                            std::string_view text);
Result<Outcome> RunExportData(Context& context, const ast::ExportData& statement);

}  // namespace tarn::jobs
