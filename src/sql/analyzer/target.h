// The table that a DML statement changes, and the rows that INSERT and SET make for it.
#pragma once

#include <span>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// A row holds a value for each column that a statement writes, as Mutation lists them.
class Target {
 public:
  using Row = std::vector<ExprPtr>;

  static Result<Target> Find(const Scope& scope, const ast::Path& path,
                             const ast::Identifier& alias);

  const TablePtr& table() const { return table_; }
  // A scan of the table, which `row_id` and `CurrentRow` are expressions over.
  const Rows& rows() const { return rows_; }
  ExprPtr row_id() const;
  Row CurrentRow() const;

  // The positions in a row of the columns that INSERT lists; of the visible ones if it lists none.
  Result<std::vector<size_t>> InsertedColumns(std::span<const ast::Identifier> names) const;
  const Field& field(size_t position) const { return table_->schema[fields_[position]]; }
  // The values of one row of VALUES, as the types of `columns`.
  Result<std::vector<ExprPtr>> ResolveValues(const Scope& scope, std::span<const size_t> columns,
                                             const ast::ValuesRow& row) const;
  // The columns of a query, likewise.
  Result<std::vector<ExprPtr>> ConformValues(const Scope& scope, std::span<const size_t> columns,
                                             std::span<const Operand> values,
                                             SourceLocation at) const;
  // A row with `values` in `columns` and defaults in the rest.
  Result<Row> NewRow(const Scope& scope, std::span<const size_t> columns,
                     std::span<const ExprPtr> values) const;

  // The current row after SET.
  Result<Row> UpdatedRow(const Scope& scope, std::span<const ast::Assignment> assignments) const;

 private:
  struct Change;

  Result<size_t> FindPosition(const ast::Identifier& name) const;
  Result<Change*> FindChange(const ast::Expr& target, std::vector<Change>& changes) const;

  TablePtr table_;
  Rows rows_;
  std::vector<size_t> fields_;  // of the table's schema, for each position in a row
};

}  // namespace tarn::sql
