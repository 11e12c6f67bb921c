// The analyzer: from a syntax tree to the typed tree. It does no I/O of its own, and each call is
// independent of any other. A fault of the SQL is `invalidQuery`, with its [line:column].
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sql/environment.h"
#include "sql/statement.h"
#include "values/schema.h"

namespace tarn::ast {
struct Dml;
struct Expr;
struct Query;
struct Type;
}  // namespace tarn::ast

namespace tarn::sql {

// With `columns`, as in CREATE TABLE (columns) AS, the query's columns are coerced to them by
// position and take their names.
Result<Query> AnalyzeQuery(Environment& environment, const ast::Query& query,
                           const Schema* columns = nullptr);
Result<Query> AnalyzeQuery(Environment& environment, std::string_view sql,
                           const Schema* columns = nullptr);

// INSERT, UPDATE, DELETE or MERGE; not TRUNCATE, which needs no analysis.
Result<Mutation> AnalyzeDml(Environment& environment, const ast::Dml& statement);

struct ExpressionOptions {
  // What the expression is coerced to.
  std::optional<Type> type;
  // The columns that it may name: `(*columns)[i]` has the id i.
  const Schema* columns = nullptr;
  // Where it stands, for errors: "Aggregate function SUM not allowed in <clause>".
  std::string_view clause = "this expression";
};

// An expression outside any query: a variable's value, an option, a default, a policy.
Result<ExprPtr> AnalyzeExpression(Environment& environment, const ast::Expr& expr,
                                  const ExpressionOptions& options = {});
Result<ExprPtr> AnalyzeExpression(Environment& environment, std::string_view sql,
                                  const ExpressionOptions& options = {});

// A type, with its collation. Parameters such as STRING(3) are refused.
Result<Type> AnalyzeType(const ast::Type& type);
// The type of a column or a variable, with collation, limits and NOT NULL at every depth. Its
// OPTIONS are the caller's to apply: `Field::fields` is in step with the syntax's fields.
Result<Field> AnalyzeColumn(std::string_view name, const ast::Type& type);

// Checks the body of a function or a table function, whose names resolve in `environment`, and
// gives its result type, declared or inferred; of a table function, a STRUCT of its columns.
// With an ANY TYPE parameter only the syntax can be checked, and the declared type is given.
Result<std::optional<Type>> AnalyzeRoutine(Environment& environment, const Routine& routine);

}  // namespace tarn::sql
