#include "plan/unused_columns.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "sql/tree_walk.h"

namespace tarn::plan {
namespace {

using sql::ColumnDef;
using sql::ExprPtr;
using sql::Relation;
using sql::RelationPtr;
using Mask = std::vector<bool>;

template <typename T>
std::vector<T> Select(const std::vector<T>& items, const Mask& mask) {
  std::vector<T> kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (mask[i]) kept.push_back(items[i]);
  }
  return kept;
}

// Marks from the top down, since a column's users all stand above its definition. Then sweeps.
class Pruner {
 public:
  RelationPtr Run(const RelationPtr& root) {
    MarkOutputs(root, Mask(root->columns.size(), true));
    return SweepTo(root, root->columns);
  }

 private:
  bool Used(const ColumnDef& column) const { return used_.contains(column.id); }

  Mask UsedPositions(const Relation& relation) const {
    Mask mask;
    for (const ColumnDef& column : relation.columns) mask.push_back(Used(column));
    return mask;
  }

  // The positions that a node whose inputs line up with it must keep: never none.
  Mask LinedUpPositions(const Relation& relation, bool all) const {
    Mask mask = all ? Mask(relation.columns.size(), true) : UsedPositions(relation);
    if (!mask.empty() && std::ranges::count(mask, true) == 0) mask[0] = true;
    return mask;
  }

  Mask SetPositions(const Relation& relation, const sql::SetOperation& set) const {
    return LinedUpPositions(relation, set.distinct || set.kind != sql::SetOperation::Kind::kUnion);
  }

  // The node without the definitions that nothing uses.
  Relation Trim(Relation relation) const {
    if (auto* project = std::get_if<sql::Project>(&relation.node)) {
      std::erase_if(project->computed,
                    [&](const auto& computed) { return !Used(computed.column); });
    } else if (auto* window = std::get_if<sql::Window>(&relation.node)) {
      std::erase_if(window->calls, [&](const auto& call) { return !Used(call.call.column); });
      if (window->calls.empty()) relation.node = sql::Project{RelationPtr(window->input)};
    } else if (auto* unnest = std::get_if<sql::Unnest>(&relation.node)) {
      if (unnest->offset && !Used(*unnest->offset)) unnest->offset.reset();
    } else if (auto* aggregate = std::get_if<sql::Aggregate>(&relation.node)) {
      std::erase_if(aggregate->calls, [&](const auto& call) { return !Used(call.column); });
    }
    return relation;
  }

  void MarkOutputs(const RelationPtr& relation, const Mask& mask) {
    for (const ColumnDef& column : Select(relation->columns, mask)) used_.insert(column.id);
    Mark(*relation);
  }

  void Mark(const ExprPtr& expr) {
    if (const auto* ref = expr->As<sql::ColumnRef>()) used_.insert(ref->id);
    sql::ForEachChild(
        *expr, {[&](const ExprPtr& child) { Mark(child); },
                [&](const RelationPtr& query) { MarkOutputs(query, SubqueryPositions(*expr)); }});
  }

  static Mask SubqueryPositions(const sql::Expr& expr) {
    const auto* subquery = expr.As<sql::Subquery>();
    Mask mask(subquery->query->columns.size(), subquery->kind != sql::Subquery::Kind::kExists);
    return mask;
  }

  void Mark(const Relation& relation) {
    if (const auto* set = relation.As<sql::SetOperation>()) {
      const Mask mask = SetPositions(relation, *set);
      for (const RelationPtr& input : set->inputs) MarkOutputs(input, mask);
    } else if (const auto* ref = relation.As<sql::CteRef>()) {
      const Mask mask = LinedUpPositions(relation, false);
      Mask& shared = ctes_[ref->id];
      shared.resize(mask.size());
      for (size_t i = 0; i < mask.size(); ++i) shared[i] = shared[i] || mask[i];
    } else if (const auto* with = relation.As<sql::With>()) {
      Mark(*with->body);
      for (size_t i = with->ctes.size(); i-- > 0;) MarkCte(with->ctes[i]);
    } else {
      MarkOperator(relation);
    }
  }

  void MarkCte(const sql::Cte& cte) {
    if (!ctes_.contains(cte.id)) return;
    if (cte.step) ctes_[cte.id].assign(cte.query->columns.size(), true);
    const Mask mask = ctes_[cte.id];
    if (cte.step) MarkOutputs(cte.step, mask);
    MarkOutputs(cte.query, mask);
  }

  void MarkOperator(const Relation& relation) {
    const auto* aggregate = relation.As<sql::Aggregate>();
    if (aggregate != nullptr && aggregate->keys.empty() && !aggregate->calls.empty() &&
        std::ranges::none_of(aggregate->calls,
                             [&](const auto& call) { return Used(call.column); })) {
      used_.insert(aggregate->calls.front().column.id);  // it is what makes the one row
    }
    std::vector<RelationPtr> inputs;
    sql::ForEachChild(Trim(relation), {[&](const ExprPtr& expr) { Mark(expr); },
                                       [&](const RelationPtr& input) { inputs.push_back(input); }});
    // The right side of a lateral join uses the left.
    for (size_t i = inputs.size(); i-- > 0;) Mark(*inputs[i]);
  }

  // `relation` swept, with exactly `columns` as its output.
  RelationPtr SweepTo(const RelationPtr& relation, std::vector<ColumnDef> columns) {
    RelationPtr swept = Sweep(relation);
    if (std::ranges::equal(swept->columns, columns, {}, &ColumnDef::id, &ColumnDef::id))
      return swept;
    if (const auto* project = swept->As<sql::Project>())
      return sql::MakeRelation(std::move(columns), *project);
    return sql::MakeRelation(std::move(columns), sql::Project{std::move(swept)});
  }

  RelationPtr SweepTo(const RelationPtr& relation, const Mask& mask) {
    return SweepTo(relation, Select(relation->columns, mask));
  }

  ExprPtr Sweep(const ExprPtr& expr) {
    return sql::MapChildren(
        expr, {[&](const ExprPtr& child) { return Sweep(child); },
               [&](const RelationPtr& query) { return SweepTo(query, SubqueryPositions(*expr)); }});
  }

  RelationPtr Sweep(const RelationPtr& relation) {
    const std::vector<ColumnDef>& columns = relation->columns;
    if (const auto* set = relation->As<sql::SetOperation>()) {
      const Mask mask = SetPositions(*relation, *set);
      sql::SetOperation swept = *set;
      for (RelationPtr& input : swept.inputs) input = SweepTo(input, mask);
      return sql::MakeRelation(Select(columns, mask), std::move(swept));
    }
    if (const auto* ref = relation->As<sql::CteRef>())
      return sql::MakeRelation(Select(columns, ctes_[ref->id]), *ref);
    const Mask mask = UsedPositions(*relation);
    if (const auto* scan = relation->As<sql::TableScan>()) {
      return sql::MakeRelation(
          Select(columns, mask),
          sql::TableScan{scan->table, Select(scan->fields, mask), scan->sample_percent});
    }
    if (const auto* values = relation->As<sql::Values>()) {
      return sql::MakeRelation(
          Select(columns, mask),
          sql::Values{{values->rows.rows, Select(values->rows.columns, mask)}});
    }
    if (const auto* with = relation->As<sql::With>())
      return sql::MakeRelation(Select(columns, mask), SweepWith(*with));
    Relation trimmed = Trim(*relation);
    trimmed.columns = Select(columns, mask);
    return sql::MapChildren(std::make_shared<const Relation>(std::move(trimmed)),
                            {[&](const ExprPtr& expr) { return Sweep(expr); },
                             [&](const RelationPtr& input) { return Sweep(input); }});
  }

  sql::With SweepWith(const sql::With& with) {
    sql::With swept{.body = Sweep(with.body)};
    for (const sql::Cte& cte : with.ctes) {
      if (!ctes_.contains(cte.id)) continue;
      const Mask mask = ctes_[cte.id];
      swept.ctes.push_back(
          {cte.id, SweepTo(cte.query, mask), cte.step ? SweepTo(cte.step, mask) : nullptr});
    }
    return swept;
  }

  std::unordered_set<int> used_;
  std::unordered_map<int, Mask> ctes_;  // the positions that any reference uses
};

}  // namespace

sql::RelationPtr DropUnusedColumns(const sql::RelationPtr& root) { return Pruner().Run(root); }

}  // namespace tarn::plan
