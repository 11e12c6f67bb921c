// GROUP BY: its keys and grouping sets, and restating expressions over its result.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// Restates expressions over a relation's columns as expressions over the keys it is grouped by.
class Regrouper {
 public:
  // `uses` tells the name and place of a column that turns out not to be grouped, and `fault`
  // ends that error.
  Regrouper(std::span<const ColumnDef> input, const std::vector<Calls::Use>& uses,
            std::string_view fault = "neither grouped nor aggregated");

  // Takes calls of a SQL function with the same arguments as the same, which SameExpr cannot tell
  // once they hold subqueries. Call it before Add.
  void MatchCalls(std::span<const Calls::Expansion> expansions);
  // `key.value` is to become `key.column`.
  void Add(const Computed& key);
  // An expression that is a key is to be computed from grouped columns all the same, where it can
  // be. That shows only with grouping sets: under ROLLUP(a, a + 1), `a + 1` is NULL where `a` is.
  void PreferPaths() { prefers_paths_ = true; }
  // `expr`, which starts at `at` in `clause`, over the keys. It passes a null pointer through.
  Result<ExprPtr> Apply(const ExprPtr& expr, std::string_view clause, SourceLocation at) const;
  Status Apply(WindowCall& window) const;

 private:
  class Pass;

  // `expr` with each repeated call replaced by the first. It is only for comparing.
  ExprPtr Canonical(const ExprPtr& expr) const;

  std::vector<int> hidden_;  // sorted
  const std::vector<Calls::Use>& uses_;
  std::string_view fault_;
  bool prefers_paths_ = false;
  std::vector<ColumnDef> columns_;
  ExprIndex keys_;  // into `columns_`
  mutable std::unordered_map<ExprPtr, ExprPtr> canonical_;
};

// Builds one Aggregate.
class Grouping {
 public:
  // Gives the index of the key that an item of GROUP BY stands for, by calling AddKey.
  using KeyResolver = std::function<Result<size_t>(const ast::GroupItem& item)>;

  explicit Grouping(Analysis& analysis) : analysis_(analysis) {}

  // The index of the key with this value, which is added if it is new.
  Result<size_t> AddKey(const Operand& value);
  // Goes through GROUP BY's items, expanding ROLLUP, CUBE and GROUPING SETS.
  Status AddItems(std::span<const ast::GroupItem> items, const KeyResolver& resolve);

  std::span<const Computed> keys() const { return keys_; }
  bool has_sets() const { return !sets_.empty(); }

  struct Grouped {
    RelationPtr relation;
    Regrouper regrouper;
  };
  // `input` grouped by the keys, with the aggregates of `calls`, which must outlive the result.
  Result<Grouped> Apply(RelationPtr input, const Calls& calls) const;

 private:
  Analysis& analysis_;
  std::vector<Computed> keys_;
  ExprIndex index_;
  std::vector<std::vector<size_t>> sets_;
};

// Takes values of a relation's rows through an array of STRUCTs, and out again as columns.
class RowPacker {
 public:
  explicit RowPacker(Analysis& analysis) : analysis_(analysis) {}

  // The column that holds `value` once it is unpacked.
  ExprPtr Carry(const ExprPtr& value);
  // A STRUCT of all that is carried.
  ExprPtr Pack() const;
  // The columns, from `row`, which is such a STRUCT.
  std::vector<Computed> Unpack(const ExprPtr& row) const;

 private:
  Analysis& analysis_;
  std::vector<Computed> carried_;
  ExprIndex index_;
};

// The distinct rows of `input` over `columns`, which have new ids in the result.
Result<RelationPtr> Distinct(Analysis& analysis, RelationPtr input,
                             std::span<const Operand> columns, std::string_view clause);

}  // namespace tarn::sql
