// Tables, views and CTEs, by name.
#pragma once

#include <string>
#include <string_view>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// The alias of a table that is given none: the last identifier of `path`, with any dots in it.
std::string DefaultAlias(const ast::Path& path);

// A view is expanded, and a table comes with its row policies and masks applied.
Result<Rows> ResolveTable(const Scope& scope, const ast::TableName& table, std::string_view alias);

// What APPENDS or CHANGES gives of a table, under its policies likewise.
Result<Rows> ResolveChanges(const Scope& scope, const ast::Path& path, const ChangeRange& range);

// A scan of all of `table`'s columns, in the order of its schema.
Rows ScanTable(Analysis& analysis, const TablePtr& table, std::string_view alias);

// TABLESAMPLE.
Result<Rows> ResolveSample(const Scope& scope, const Rows& input, const ast::Sample& sample);

// An expression that is stored with a table, over `names`: a policy, a mask or a default.
Result<ExprPtr> ResolveStored(const Source& source, const Names& names, std::string_view sql,
                              const Type& type, std::string_view what);

}  // namespace tarn::sql
