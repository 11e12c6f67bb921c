#include "sql/analyzer/analyzer.h"

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/dml.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/query.h"
#include "sql/syntax/parser.h"

namespace tarn::sql {
namespace {

// The query's columns as those that CREATE TABLE declares.
Result<Output> Declare(const Scope& scope, const Output& output, const Schema& columns,
                       SourceLocation at) {
  if (columns.size() != output.names.size()) {
    return SqlError(at,
                    "The number of columns in the column definition list does not match the number "
                    "of columns produced by the query");
  }
  Output declared;
  std::vector<ExprPtr> values;
  for (const Field& field : columns) {
    const Operand value = output.OperandAt(values.size(), at);
    if (!Coerces(value, field.type)) {
      return SqlError(at,
                      "Column '{}' has type {} which cannot be coerced from query output type {}",
                      field.name, field.type.ToString(), value.type().ToString());
    }
    TARN_TRY(values.emplace_back(), Coerce(value, field.type, scope.zone()));
    declared.names.push_back(field.name);
  }
  declared.relation = scope.analysis().Select(output.relation, values);
  return declared;
}

}  // namespace

Result<Query> AnalyzeQuery(Environment& environment, const ast::Query& query,
                           const Schema* columns) {
  Analysis analysis(environment);
  const Source source{analysis, environment};
  const Scope scope{.source = source, .root = Scope::Root::kTopLevel};
  TARN_TRY(Output output, ResolveQuery(scope, query));
  output = Flatten(analysis, std::move(output));
  if (output.names.empty()) return SqlError(query.at, "The query's result has no columns");
  if (columns != nullptr) {
    TARN_TRY(output, Declare(scope, output, *columns, query.at));
  }
  return Query{std::move(output.relation), std::move(output.names), analysis.deterministic()};
}

Result<Query> AnalyzeQuery(Environment& environment, std::string_view sql, const Schema* columns) {
  TARN_TRY(const ast::QueryPtr query, ParseQuery(sql));
  return AnalyzeQuery(environment, *query, columns);
}

Result<Mutation> AnalyzeDml(Environment& environment, const ast::Dml& statement) {
  Analysis analysis(environment);
  const Source source{analysis, environment};
  TARN_TRY(Mutation mutation,
           ResolveDml({.source = source, .root = Scope::Root::kTopLevel}, statement));
  TARN_CHECK(analysis.CheckHeight(mutation.rows, 0));
  return mutation;
}

Result<ExprPtr> AnalyzeExpression(Environment& environment, const ast::Expr& expr,
                                  const ExpressionOptions& options) {
  Analysis analysis(environment);
  const Source source{analysis, environment};
  Names names;
  if (options.columns != nullptr) {
    for (const Field& field : *options.columns) {
      names.columns.push_back({field.name, MakeRef(analysis.NewColumn(field.type))});
    }
  }
  TARN_TRY(const Operand value,
           Resolve({.source = source, .names = &names, .clause = options.clause}, expr));
  if (!options.type) return value.expr;
  if (Coerces(value, *options.type)) return Coerce(value, *options.type, analysis.zone());
  return SqlError(expr.at, "Cannot coerce expression of type {} to type {} in {}",
                  value.type().ToString(), options.type->ToString(), options.clause);
}

Result<ExprPtr> AnalyzeExpression(Environment& environment, std::string_view sql,
                                  const ExpressionOptions& options) {
  TARN_TRY(const ast::ExprPtr expr, ParseExpression(sql));
  return AnalyzeExpression(environment, *expr, options);
}

}  // namespace tarn::sql
