// UNION, INTERSECT and EXCEPT, and rows that are written out one by one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"
#include "values/column_builder.h"

namespace tarn::sql {

Result<std::vector<Output>> ResolveInputs(const Scope& scope,
                                          std::span<const ast::QueryPtr> queries);

// How the columns of a set operation's inputs line up.
struct Pairing {
  std::vector<std::string> names;
  // For each column, what each input gives it.
  std::vector<std::vector<Operand>> columns;
};
Result<Pairing> PairColumns(const ast::SetOperation& operation, std::span<const Output> inputs);

// `operation` on `inputs`, which stand in for its own.
Result<Output> Combine(const Scope& scope, const ast::SetOperation& operation,
                       std::span<const Output> inputs);

// Builds a UNION ALL in which each run of constant rows is a single Values.
class UnionBuilder {
 public:
  UnionBuilder(Analysis& analysis, std::vector<Type> types);

  // These take columns or values of exactly the types given.
  void AddRelation(RelationPtr relation);
  void AddRow(std::span<const ExprPtr> values);
  // Requires that something was added.
  RelationPtr Finish();

 private:
  void CloseRun();

  Analysis& analysis_;
  std::vector<Type> types_;
  std::vector<RelationPtr> inputs_;
  std::vector<ColumnBuilder> run_;
  size_t run_rows_ = 0;
};

}  // namespace tarn::sql
