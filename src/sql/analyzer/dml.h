// INSERT, UPDATE, DELETE and MERGE.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/statement.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

Result<Mutation> ResolveDml(const Scope& scope, const ast::Dml& statement);

}  // namespace tarn::sql
