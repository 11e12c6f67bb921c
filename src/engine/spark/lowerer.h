// The state of lowering one query for Spark. Its methods are in the files that the headings name.
#pragma once

#include "engine/lowering/relation_lowerer.h"
#include "engine/lowering/standard_sql.h"
#include "engine/spark/functions.h"
#include "engine/spark/lower.h"
#include "engine/spark/types.h"

namespace tarn::engine::spark {

inline constexpr int64_t kLargestInt = std::numeric_limits<int32_t>::max();

// The array of `value` over a group's rows for which `condition` holds, in `order`. `over` is empty
// or an OVER clause.
Term Collect(const Term& value, std::span<const OrderTerm> order, std::string_view condition = {},
             std::string_view over = {});

class Lowerer final : public RelationLowerer {
 public:
  explicit Lowerer(std::string_view prefix) : prefix_(prefix) {}
  Result<Query> Run(const sql::RelationPtr& relation) &&;

 private:
  // ---- lower.cc ----
  // Fails as using `what`, and gives a stand-in.
  Term Refuse(std::string_view what, const Type& type = {});
  // Refuses what Spark cannot hold.
  bool Fits(const Type& type);
  void CheckOperator(const sql::Relation& relation);
  // Refuses, and empties, a text that has grown too long.
  void Bound(std::string& sql);
  Name NewName() override;
  Term NewColumn(Select& rows, const Term& value) override;

  // ---- expressions.cc ----
  Term LowerOn(Select& rows, const sql::ExprPtr& expr, Use use) override;
  Term Expression(const sql::ExprPtr& expr, Use use = Use::kValue);
  Term Compute(const sql::Expr& expr, Use use);
  Term Reference(int id);
  Term LowerCall(const sql::Call& call, const Type& type, Use use);
  Term LowerLet(std::span<const sql::Computed> bindings, const sql::ExprPtr& body, Use use);
  Term LowerSubquery(const sql::Subquery& subquery, const Type& type, Use use);
  Term InSubquery(const sql::Subquery& subquery, bool negated, Use use);
  // `relation`, which may refer to the columns of the query that encloses it.
  Select Enclosed(const sql::RelationPtr& relation, bool in_array_order = false);

  // ---- relations.cc ----
  Select Lower(const sql::Relation& relation, const sql::SingleRow& node) override;
  Select Lower(const sql::Relation& relation, const sql::Values& node) override;
  Select Lower(const sql::Relation& relation, const sql::TableScan& node) override;
  Select Lower(const sql::Relation& relation, const sql::Filter& node) override;
  Select Lower(const sql::Relation& relation, const sql::Join& node) override;
  Select Lower(const sql::Relation& relation, const sql::Unnest& node) override;
  Select Lower(const sql::Relation& relation, const sql::SetOperation& node) override;
  Select Lower(const sql::Relation& relation, const sql::With& node) override;
  Select Lower(const sql::Relation& relation, const sql::CteRef& node) override;
  Select From(std::string_view source, std::span<const sql::ColumnDef> columns);
  Select ReadInput(const sql::Relation& relation);
  Term MatchingElements(Term array, const sql::Unnest& node, bool with_offset);
  void Unpack(const Term& element, const sql::Unnest& node, bool with_offset);

  // ---- aggregates.cc ----
  Select Lower(const sql::Relation& relation, const sql::Aggregate& node) override;
  // Groups `rows` by some of the node's grouping sets, or for its grand total if there are none.
  std::string GroupBySets(Select rows, const sql::Aggregate& node, std::span<const Term> keys,
                          std::span<const std::vector<size_t>> sets,
                          std::vector<Select::Item> items, std::span<const sql::ColumnDef> outputs);
  Term LowerAggregate(Select& rows, const sql::AggregateCall& call, std::string_view over);
  Term LowerCollector(Select& rows, const sql::AggregateCall& call, const Term& value,
                      std::string condition, std::string_view over);

  // ---- windows.cc ----
  Select Lower(const sql::Relation& relation, const sql::Window& node) override;
  std::string OverSql(Select& rows, const sql::WindowCall& window);
  Term Navigate(Select& rows, const sql::AggregateCall& call, std::string_view over);

  std::string prefix_;
  std::vector<Input> inputs_;
  // How many subqueries enclose the place being lowered and, by its number, each name.
  int depth_ = 0;
  std::vector<int> depths_;
  size_t subqueries_ = 0;  // so far
  // What the current expression is evaluated on, if columns can be added to it.
  Select* rows_ = nullptr;
  // In an ARRAY subquery, the rows of a leading UNNEST keep the order of its array.
  bool in_array_order_ = false;
  std::unordered_map<int, std::vector<double>> cte_bounds_;
};

}  // namespace tarn::engine::spark
