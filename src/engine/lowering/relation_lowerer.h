// The walk over a typed tree's relations, for any dialect of SQL.
#pragma once

#include <unordered_map>

#include "engine/lowering/comparisons.h"
#include "engine/lowering/select.h"
#include "engine/lowering/term.h"

namespace tarn::engine {

// Names the columns of one statement and lowers the steps that all dialects spell alike. A dialect
// supplies the expressions and the other steps. After a failure the walk goes on to its end.
class RelationLowerer {
 public:
  virtual ~RelationLowerer() = default;

 protected:
  // Keeps the first.
  void Fail(Error error);
  const Term& ColumnOf(int id) const { return columns_.at(id); }
  std::vector<Name> NamesOf(std::span<const sql::ColumnDef> columns) const;
  // Gives each of `columns` a new name.
  std::vector<Name> Declare(std::span<const sql::ColumnDef> columns);
  void Define(const sql::ColumnDef& column, const Term& value);
  // `value` as a column of `rows`, which it may be already.
  Term Materialize(Select& rows, const Term& value);
  // The item that gives `column` this value.
  Select::Item Output(const sql::ColumnDef& column, const Term& value);
  Term Evaluate(Select& rows, const sql::ExprPtr& expr, Use use = Use::kValue) {
    return LowerOn(rows, expr, use);
  }
  // `condition` may be nullptr.
  void Restrict(Select& rows, const sql::ExprPtr& condition);
  OrderTerm OrderTermOf(Select& rows, const Term& value, const sql::SortKey& key);
  std::vector<OrderTerm> OrderOf(Select& rows, std::span<const sql::SortKey> keys);
  Select Relation(const sql::RelationPtr& relation);
  std::string Render(const sql::RelationPtr& relation);

  virtual Name NewName() = 0;
  virtual Term NewColumn(Select& rows, const Term& value) = 0;
  virtual Term LowerOn(Select& rows, const sql::ExprPtr& expr, Use use) = 0;
  // What the dialect sorts as `value` should be sorted, NaN's place apart.
  virtual Term SortedAs(const Term& value) { return value; }
  virtual Select Lower(const sql::Relation& relation, const sql::SingleRow& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Values& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::TableScan& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Filter& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Join& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Unnest& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Aggregate& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::Window& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::SetOperation& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::With& node) = 0;
  virtual Select Lower(const sql::Relation& relation, const sql::CteRef& node) = 0;

  Status failure_;
  std::unordered_map<int, Term> columns_;  // by id

 private:
  Select Lower(const sql::Relation& relation, const sql::Project& node);
  Select Lower(const sql::Relation& relation, const sql::Sort& node);
  Select Lower(const sql::Relation& relation, const sql::Limit& node);
};

}  // namespace tarn::engine
