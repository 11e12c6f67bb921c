#include "sql/analyzer/select.h"

#include <algorithm>

#include "sql/analyzer/aggregates.h"
#include "sql/analyzer/build.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/from.h"
#include "sql/analyzer/grouping.h"
#include "sql/analyzer/select_list.h"
#include "sql/analyzer/threshold.h"

namespace tarn::sql {
namespace {

using Inside = Calls::Inside;
using Item = SelectList::Item;
using Stage = SelectList::Stage;

// How many fields deep a simple expression goes. Any other expression counts as deeper than all.
size_t PathLength(const Expr& expr) {
  if (!IsSimple(expr)) return SIZE_MAX;
  const auto* field = expr.As<GetField>();
  return field == nullptr ? 0 : 1 + PathLength(*field->operand);
}

// Every clause is first resolved over the FROM clause's columns. If the block groups, the
// expressions are then restated over the keys, and last the relations are stacked in SQL's order.
class Block {
 public:
  Block(const Scope& outer, const ast::Select& select, Rows input)
      : outer_(outer),
        select_(select),
        input_(std::move(input)),
        relation_(input_.relation),
        grouping_(outer.analysis()) {
    calls_.named_windows = select.windows;
  }

  Result<Output> Resolve(std::string_view list_clause, bool aggregates, bool windows,
                         std::span<const ast::OrderItem> order_by) {
    TARN_CHECK(CheckNamedWindows(select_.windows));
    TARN_TRY(const ExprPtr where, ResolveCondition(Plain("WHERE clause"), select_.where));
    relation_ = Where(relation_, where);
    TARN_CHECK(list_.Add(Gathering(list_clause, aggregates, windows), select_.items));
    grouped_ = select_.group_by || calls_.aggregates_seen > 0;
    if (select_.group_by) TARN_CHECK(ResolveGroupBy(*select_.group_by));
    TARN_CHECK(ResolveHaving());
    TARN_CHECK(ResolveQualify());
    const size_t windows_before_order = calls_.windows.size();
    TARN_CHECK(ResolveOrderBy(order_by));
    if (!select_.privacy.empty()) {
      TARN_TRY(threshold_, ResolveThreshold(Gathering("OPTIONS", false, false), select_));
    }
    if (grouped_) TARN_CHECK(Group(order_by));
    std::vector<WindowCall> after_distinct;
    if (select_.distinct) {
      after_distinct.assign(calls_.windows.begin() + windows_before_order, calls_.windows.end());
      calls_.windows.resize(windows_before_order);
    }
    relation_ = Where(list_.Compute(relation_, Stage::kHaving), having_);
    relation_ =
        Relate(Window{list_.Compute(relation_, Stage::kWindows), std::move(calls_.windows)});
    relation_ = Where(list_.Compute(relation_, Stage::kQualify), qualify_);
    relation_ = list_.Compute(relation_, Stage::kOutput);
    if (select_.distinct) TARN_CHECK(Deduplicate(order_by, std::move(after_distinct)));
    return Finish();
  }

 private:
  // ---- Scopes ----

  Scope Plain(std::string_view clause) const { return outer_.Inner(input_.names, clause); }

  Scope Gathering(std::string_view clause, bool aggregates, bool windows) {
    Scope scope = Plain(clause);
    scope.calls = &calls_;
    scope.allows_aggregates = aggregates;
    scope.allows_windows = windows;
    return scope;
  }

  // A clause that is evaluated at `stage`, and sees the items by their aliases.
  Scope Aliased(std::string_view clause, Stage stage, bool aggregates) {
    Scope scope = Gathering(clause, aggregates, stage != Stage::kHaving);
    scope.aliases = &aliases_;
    stage_ = stage;
    return scope;
  }

  Result<ExprPtr> FindAlias(std::string_view name, SourceLocation at) {
    TARN_TRY(Item* const item, list_.Find(name, at));
    if (item == nullptr) return ExprPtr();
    if (calls_.inside == Inside::kAggregate) return BeforeGrouping(*item, at);
    const Stage stage = calls_.inside == Inside::kWindow ? Stage::kWindows : stage_;
    if (item->windowed && stage < Stage::kQualify) {
      return SqlError(at, "Column {} contains an analytic function, which is not allowed in {}",
                      name,
                      stage == Stage::kHaving ? "HAVING clause" : "another analytic function");
    }
    list_.Need(*item, stage);
    return MakeRef(item->column);
  }

  // The item's value in each row of the input.
  Result<ExprPtr> BeforeGrouping(Item& item, SourceLocation at) {
    if (item.aggregated) return SqlError(at, "Aggregations of aggregations are not allowed");
    if (item.windowed) {
      return SqlError(at, "Analytic function cannot be an argument of an aggregate function");
    }
    if (item.base) list_.Need(list_.bases()[*item.base], Stage::kGrouping);
    if (item.syntax == nullptr) return item.value.expr;
    TARN_TRY(const Operand value, sql::Resolve(Plain("SELECT list"), *item.syntax));
    return value.expr;
  }

  // ---- GROUP BY ----

  Status ResolveGroupBy(const ast::GroupBy& group_by) {
    item_keys_.resize(list_.items().size());
    if (group_by.all) return GroupByAll();
    return grouping_.AddItems(group_by.items,
                              [this](const ast::GroupItem& item) { return KeyOf(*item.expr); });
  }

  Result<size_t> KeyOf(const ast::Expr& expr) {
    TARN_TRY(const auto ordinal, Ordinal(expr, list_.items().size(), "GROUP BY"));
    if (ordinal) return KeyOf(list_.items()[*ordinal], expr.at);
    if (const auto* name = expr.As<ast::Name>()) {
      TARN_TRY(Item* const item, list_.Find(name->name, expr.at));
      if (item != nullptr) return KeyOf(*item, expr.at);
    }
    TARN_TRY(const Operand value, sql::Resolve(Gathering("GROUP BY", false, false), expr));
    return grouping_.AddKey(value);
  }

  Result<size_t> KeyOf(Item& item, SourceLocation at) {
    const size_t position = &item - list_.items().data();
    if (item.aggregated || item.windowed) {
      return SqlError(at, "Column {} contains an {} function, which is not allowed in GROUP BY",
                      item.name.empty() ? std::to_string(position + 1) : item.name,
                      item.aggregated ? "aggregation" : "analytic");
    }
    if (item.base) list_.Need(list_.bases()[*item.base], Stage::kGrouping);
    if (!item_keys_[position]) {
      TARN_TRY(item_keys_[position], grouping_.AddKey({item.value.expr, at}));
    }
    return *item_keys_[position];
  }

  // Groups by each item that reads the input in a way that no shorter path already covers.
  Status GroupByAll() {
    std::vector<Item*> candidates;
    for (Item& item : list_.items()) {
      if (!item.aggregated && !item.windowed) candidates.push_back(&item);
    }
    std::ranges::stable_sort(candidates, {},
                             [](const Item* item) { return PathLength(*item->value.expr); });
    const std::vector<Calls::Use> no_uses;
    Regrouper covered(relation_->columns, no_uses);
    for (Item* item : candidates) {
      const ExprPtr& value = (item->base ? list_.bases()[*item->base] : *item).value.expr;
      if (covered.Apply(value, "", {}).ok()) continue;
      if (IsVolatile(value)) {
        return SqlError(item->value.at,
                        "GROUP BY ALL cannot group by an expression that is volatile");
      }
      TARN_TRY(const size_t key, KeyOf(*item, item->value.at));
      covered.Add(grouping_.keys()[key]);
    }
    return Ok();
  }

  // ---- The clauses that see aliases ----

  Status ResolveHaving() {
    TARN_TRY(having_,
             ResolveCondition(Aliased("HAVING clause", Stage::kHaving, true), select_.having));
    if (!having_ || grouped_) return Ok();
    if (calls_.aggregates_seen > 0) return NeedsGrouping("HAVING", select_.having->at);
    return SqlError(select_.having->at,
                    "The HAVING clause requires GROUP BY or aggregation to be present");
  }

  Status ResolveQualify() {
    TARN_TRY(qualify_, ResolveCondition(Aliased("QUALIFY clause", Stage::kQualify, grouped_),
                                        select_.qualify));
    if (!qualify_ || calls_.windows_seen > 0) return Ok();
    return SqlError(select_.qualify->at,
                    "The QUALIFY clause requires analytic function to be present");
  }

  Status ResolveOrderBy(std::span<const ast::OrderItem> order_by) {
    const Scope scope =
        Aliased(select_.distinct ? "ORDER BY clause after SELECT DISTINCT" : "ORDER BY clause",
                Stage::kOutput, !select_.distinct);
    for (const ast::OrderItem& key : order_by) {
      TARN_TRY(const auto ordinal, Ordinal(*key.expr, list_.items().size(), "ORDER BY"));
      TARN_TRY(const Operand value,
               ordinal ? Operand{MakeRef(list_.items()[*ordinal].column), key.expr->at}
                       : sql::Resolve(scope, *key.expr));
      if (!grouped_ && calls_.aggregates_seen > 0) return NeedsGrouping("ORDER BY", key.expr->at);
      TARN_TRY(order_.emplace_back(), MakeSortKey(scope, value, key));
    }
    return Ok();
  }

  static Error NeedsGrouping(std::string_view clause, SourceLocation at) {
    return SqlError(at,
                    "The {} clause only allows aggregation if GROUP BY or SELECT list aggregation "
                    "is present",
                    clause);
  }

  // ---- Stacking the relations ----

  Status Group(std::span<const ast::OrderItem> order_by) {
    TARN_TRY(const Grouping::Grouped grouped,
             grouping_.Apply(list_.Compute(relation_, Stage::kGrouping), calls_));
    relation_ = Where(grouped.relation, threshold_);
    const Regrouper& regrouper = grouped.regrouper;
    for (Item& base : list_.bases()) {
      if (base.needed == Stage::kGrouping) continue;
      TARN_TRY(base.value.expr, regrouper.Apply(base.value.expr, "SELECT list", base.value.at));
    }
    item_keys_.resize(list_.items().size());
    for (size_t i = 0; i < item_keys_.size(); ++i) {
      Operand& value = list_.items()[i].value;
      if (value.constant() != nullptr && (!item_keys_[i] || !grouping_.has_sets())) continue;
      TARN_TRY(ExprPtr restated, item_keys_[i]
                                     ? MakeRef(grouping_.keys()[*item_keys_[i]].column)
                                     : regrouper.Apply(value.expr, "SELECT list", value.at));
      value = {std::move(restated), value.at};
    }
    if (having_) {
      TARN_TRY(having_, regrouper.Apply(having_, "HAVING clause", select_.having->at));
    }
    if (qualify_) {
      TARN_TRY(qualify_, regrouper.Apply(qualify_, "QUALIFY clause", select_.qualify->at));
    }
    return RestateOrder(regrouper, order_by, calls_.windows);
  }

  Status RestateOrder(const Regrouper& regrouper, std::span<const ast::OrderItem> order_by,
                      std::vector<WindowCall>& windows) {
    for (WindowCall& window : windows) TARN_CHECK(regrouper.Apply(window));
    for (size_t i = 0; i < order_.size(); ++i) {
      TARN_TRY(order_[i].value,
               regrouper.Apply(order_[i].value, "ORDER BY clause", order_by[i].expr->at));
    }
    return Ok();
  }

  Status Deduplicate(std::span<const ast::OrderItem> order_by, std::vector<WindowCall> windows) {
    Regrouper visible(relation_->columns, calls_.uses, "not visible after SELECT DISTINCT");
    std::vector<Operand> columns;
    for (const Item& item : list_.items()) columns.push_back({MakeRef(item.column), item.value.at});
    TARN_TRY(relation_, Distinct(outer_.analysis(), relation_, columns, "SELECT DISTINCT"));
    for (size_t i = 0; i < columns.size(); ++i) {
      Item& item = list_.items()[i];
      item.column = relation_->columns[i];
      visible.Add({item.column, columns[i].expr});
      visible.Add({item.column, item.value.expr});
    }
    TARN_CHECK(RestateOrder(visible, order_by, windows));
    relation_ = Relate(Window{relation_, std::move(windows)});
    return Ok();
  }

  Result<Output> Finish() {
    Output output;
    std::vector<ColumnDef> columns;
    for (Item& item : list_.items()) {
      columns.push_back(item.column);
      output.names.push_back(std::move(item.name));
      output.written.push_back(std::move(item.value));
    }
    output.relation = order_.empty()
                          ? Narrow(relation_, std::move(columns))
                          : MakeRelation(std::move(columns), Sort{relation_, std::move(order_)});
    if (select_.as == ast::Select::As::kStruct) return AsStruct(output);
    if (select_.as == ast::Select::As::kValue && output.names.size() != 1) {
      return SqlError(select_.at, "SELECT AS VALUE query must have exactly one column");
    }
    output.value_table = select_.as == ast::Select::As::kValue;
    return output;
  }

  Output AsStruct(const Output& output) const {
    std::vector<StructField> fields;
    std::vector<ExprPtr> values;
    for (const ColumnDef& column : output.relation->columns) {
      fields.push_back({output.names[fields.size()], column.type});
      values.push_back(MakeRef(column));
    }
    const Computed row =
        outer_.analysis().NewComputed(Nest(Type::Struct(std::move(fields)), std::move(values)));
    const Operand written{.expr = row.value,
                          .at = select_.at,
                          .form = Operand::Form::kConstructor,
                          .parts = std::make_shared<const std::vector<Operand>>(output.written)};
    return {Compute(output.relation, {row}), {""}, true, {written}};
  }

  const Scope& outer_;
  const ast::Select& select_;
  const Rows input_;
  RelationPtr relation_;
  Calls calls_;
  SelectList list_;
  const AliasLookup aliases_ = [this](std::string_view name, SourceLocation at) {
    return FindAlias(name, at);
  };
  Stage stage_ = Stage::kOutput;  // of the clause being resolved

  bool grouped_ = false;
  Grouping grouping_;
  std::vector<std::optional<size_t>> item_keys_;  // for each item that GROUP BY names, its key
  ExprPtr threshold_;
  ExprPtr having_;
  ExprPtr qualify_;
  std::vector<SortKey> order_;
};

Status CheckWithoutFrom(const ast::Select& select, bool ordered) {
  const std::pair<bool, std::string_view> clauses[] = {
      {select.where != nullptr, "have a WHERE clause"},
      {select.group_by.has_value(), "have a GROUP BY clause"},
      {select.having != nullptr, "have a HAVING clause"},
      {select.qualify != nullptr, "have a QUALIFY clause"},
      {!select.windows.empty(), "have a WINDOW clause"},
      {select.distinct, "use SELECT DISTINCT"},
      {ordered, "have an ORDER BY clause"},
  };
  for (const auto& [present, clause] : clauses) {
    if (present) return SqlError(select.at, "Query without FROM clause cannot {}", clause);
  }
  return Ok();
}

}  // namespace

Result<Output> ResolveSelect(const Scope& scope, const ast::Select& select,
                             std::span<const ast::OrderItem> order_by) {
  if (!select.privacy.empty() && !EqualsIgnoreCase(select.privacy.name, "AGGREGATION_THRESHOLD")) {
    return Locate(NotImplemented(Format("SELECT WITH {}", select.privacy.name)), select.privacy.at);
  }
  if (!select.from) {
    TARN_CHECK(CheckWithoutFrom(select, !order_by.empty()));
    return Block(scope, select, {OneRow()}).Resolve("SELECT without FROM clause", false, false, {});
  }
  TARN_TRY(Rows input, ResolveFrom(scope, *select.from));
  return Block(scope, select, std::move(input)).Resolve("SELECT list", true, true, order_by);
}

Result<Output> ResolvePipeSelect(const Scope& scope, const ast::Select& select, Rows input) {
  return Block(scope, select, std::move(input)).Resolve("pipe SELECT", false, true, {});
}

}  // namespace tarn::sql
