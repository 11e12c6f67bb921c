#include "sql/analyzer/pipes.h"

#include <algorithm>

#include "sql/analyzer/aggregates.h"
#include "sql/analyzer/build.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/from.h"
#include "sql/analyzer/grouping.h"
#include "sql/analyzer/query.h"
#include "sql/analyzer/select.h"
#include "sql/analyzer/select_list.h"
#include "sql/analyzer/set_operations.h"
#include "sql/analyzer/table_functions.h"

namespace tarn::sql {
namespace {

using Stage = SelectList::Stage;

// `|> AGGREGATE`: the grouping columns, then the aggregates, perhaps sorted.
class PipeAggregation {
 public:
  PipeAggregation(const Scope& scope, const Rows& input)
      : scope_(scope), input_(input), grouping_(scope.analysis()) {}

  Result<Rows> Resolve(const ast::PipeAggregate& aggregate, SourceLocation at) {
    if (aggregate.group_by) {
      if (aggregate.group_by->all) return SqlError(at, "Pipe AGGREGATE cannot use GROUP BY ALL");
      sorts_keys_ = aggregate.group_by->and_order;
      TARN_CHECK(grouping_.AddItems(aggregate.group_by->items,
                                    [this](const ast::GroupItem& item) { return AddKey(item); }));
    }
    for (const ast::PipeAggregate::Item& item : aggregate.items) TARN_CHECK(AddItem(item));
    if (names_.columns.empty()) return SqlError(at, "Pipe AGGREGATE must have an output column");
    TARN_TRY(const Grouping::Grouped grouped, grouping_.Apply(input_.relation, calls_));
    for (const std::span<SelectList::Item> items : {list_.bases(), list_.items()}) {
      for (SelectList::Item& item : items) {
        TARN_TRY(item.value.expr,
                 grouped.regrouper.Apply(item.value.expr, "AGGREGATE list", item.value.at));
      }
    }
    RelationPtr relation = list_.Compute(grouped.relation, Stage::kOutput);
    if (!order_.empty()) relation = MakeRelation(relation->columns, Sort{relation, order_});
    return Rows{std::move(relation), std::move(names_)};
  }

 private:
  Status AddColumn(std::string name, const ColumnDef& column, const ast::OrderItem* order,
                   SourceLocation at) {
    names_.columns.push_back({std::move(name), MakeRef(column)});
    if (order == nullptr) return Ok();
    TARN_TRY(order_.emplace_back(), MakeSortKey(scope_, {MakeRef(column), at}, *order));
    return Ok();
  }

  Result<size_t> AddKey(const ast::GroupItem& item) {
    std::vector<NamedColumn> visible = input_.names.columns;
    std::erase_if(visible, [](const NamedColumn& column) { return column.pseudo; });
    TARN_TRY(const auto ordinal, Ordinal(*item.expr, visible.size(), "GROUP BY"));
    TARN_TRY(const Operand value,
             ordinal ? Operand{visible[*ordinal].value, item.at}
                     : sql::Resolve(scope_.Inner(input_.names, "GROUP BY"), *item.expr));
    const size_t keys_before = grouping_.keys().size();
    TARN_TRY(const size_t key, grouping_.AddKey(value));
    // Grouping sets repeat their keys, and each is one column.
    if (key < keys_before && item.alias.empty()) return key;
    const ast::OrderItem ascending;
    const ast::OrderItem* order = item.order ? &*item.order : sorts_keys_ ? &ascending : nullptr;
    TARN_CHECK(AddColumn(
        ordinal && item.alias.empty() ? visible[*ordinal].name : AliasOf({item.expr, item.alias}),
        grouping_.keys()[key].column, order, item.at));
    return key;
  }

  Status AddItem(const ast::PipeAggregate::Item& written) {
    Scope inner = scope_.Inner(input_.names, "pipe AGGREGATE");
    inner.calls = &calls_;
    inner.allows_aggregates = true;
    const size_t first = list_.items().size();
    TARN_CHECK(list_.Add(inner, std::span(&written.item, 1)));
    for (const SelectList::Item& item : list_.items().subspan(first)) {
      if (!item.aggregated) {
        return SqlError(written.item.at, "Pipe AGGREGATE cannot include non-aggregate expressions");
      }
      TARN_CHECK(AddColumn(item.name, item.column, written.order ? &*written.order : nullptr,
                           written.item.at));
    }
    return Ok();
  }

  const Scope& scope_;
  const Rows& input_;
  Calls calls_;
  Grouping grouping_;
  SelectList list_;
  bool sorts_keys_ = false;
  Names names_;
  std::vector<SortKey> order_;
};

// The rows so far. Each call applies one operator.
class Pipeline {
 public:
  Pipeline(const Scope& scope, Rows rows, WithClause& with)
      : scope_(scope), rows_(std::move(rows)), with_(with) {}

  Status Apply(const ast::PipeOperator& pipe) {
    const Analysis::Level level(analysis());
    analysis().Grow(rows_.relation->columns.size());
    TARN_CHECK(analysis().CheckLimits());
    at_ = pipe.at;
    written_.clear();
    return std::visit(*this, pipe.node);
  }

  Output Finish() {
    Output output = OutputOf(analysis(), rows_);
    output.written = std::move(written_);
    return output;
  }

  Status operator()(const ast::Select& select) {
    TARN_TRY(Output output, ResolvePipeSelect(scope_, select, std::move(rows_)));
    rows_ = RowsOf(output);
    written_ = std::move(output.written);
    return Ok();
  }

  Status operator()(const ast::PipeExtend& extend) {
    TARN_CHECK(CheckNamedWindows(extend.windows));
    Calls calls{.named_windows = extend.windows};
    SelectList list;
    TARN_CHECK(list.Add(Windowing("pipe EXTEND", calls), extend.items));
    rows_.relation = list.Compute(WithWindows(calls), Stage::kOutput);
    for (const SelectList::Item& item : list.items()) {
      DropAlias(item.name);
      rows_.names.columns.push_back({item.name, MakeRef(item.column)});
    }
    rows_.names.row = nullptr;
    return Ok();
  }

  Status operator()(const ast::PipeSet& set) {
    Calls calls;
    std::vector<Computed> computed;
    std::vector<NamedColumn*> targets;
    for (const auto& [expr, name] : set.items) {
      TARN_CHECK(AddTarget(name, "SET", targets));
      TARN_TRY(const Operand value, Resolve(Windowing("pipe SET", calls), *expr));
      computed.push_back(analysis().NewComputed(value.expr));
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      targets[i]->value = MakeRef(computed[i].column);
      DropAlias(targets[i]->name);
    }
    rows_.relation = Extend(WithWindows(calls), std::move(computed));
    rows_.names.row = nullptr;
    return Ok();
  }

  Status operator()(const ast::PipeDrop& drop) {
    std::vector<NamedColumn>& columns = rows_.names.columns;
    for (const ast::Identifier& name : drop.columns) {
      const auto named = [&](const NamedColumn& x) { return EqualsIgnoreCase(x.name, name.name); };
      if (std::erase_if(columns, named) == 0) return NotInInput(name, "DROP");
      DropAlias(name.name);
    }
    if (std::ranges::all_of(columns, &NamedColumn::pseudo)) {
      return SqlError(at_, "Pipe DROP dropped all columns in the input table");
    }
    rows_.names.row = nullptr;
    return Ok();
  }

  Status operator()(const ast::PipeRename& rename) {
    std::vector<NamedColumn*> targets;
    for (const auto& item : rename.items) TARN_CHECK(AddTarget(item.from, "RENAME", targets));
    for (size_t i = 0; i < targets.size(); ++i) {
      DropAlias(std::exchange(targets[i]->name, rename.items[i].to.name));
      DropAlias(targets[i]->name);
    }
    rows_.names.row = nullptr;
    return Ok();
  }

  Status operator()(const ast::PipeAs& as) {
    rows_.names.SetAlias(as.alias.name);
    return Ok();
  }

  Status operator()(const ast::PipeWhere& where) {
    Calls calls;
    TARN_TRY(ExprPtr condition,
             ResolveCondition(Windowing("pipe WHERE clause", calls), where.condition));
    rows_.relation = Where(WithWindows(calls), std::move(condition));
    return Ok();
  }

  Status operator()(const ast::PipeAggregate& aggregate) {
    return Become(PipeAggregation(scope_, rows_).Resolve(aggregate, at_));
  }

  // Keeps each table alias, with those of its columns that are still there.
  Status operator()(const ast::PipeDistinct& /*distinct*/) {
    Names& names = rows_.names;
    std::erase_if(names.columns, [](const NamedColumn& column) { return column.pseudo; });
    std::vector<Operand> keys;
    if (names.row) keys.push_back({names.row, at_});
    for (const NamedColumn& column : names.columns) {
      if (!names.row) keys.push_back({column.value, at_});
    }
    const std::vector<Calls::Use> no_uses;
    Regrouper regrouper(rows_.relation->columns, no_uses);
    TARN_TRY(rows_.relation, Distinct(analysis(), rows_.relation, keys, "pipe DISTINCT"));
    for (size_t i = 0; i < keys.size(); ++i)
      regrouper.Add({rows_.relation->columns[i], keys[i].expr});
    names = Restate(names, regrouper);
    return Ok();
  }

  Status operator()(const ast::PipeCall& call) {
    const Output input = OutputOf(analysis(), rows_);
    TARN_TRY(const Output output, ResolveTableCall(scope_, call.call, &input));
    rows_ = RowsOf(output, call.alias.name);
    return Ok();
  }

  Status operator()(const ast::Join& join) {
    return Become(ResolveJoin(scope_, std::move(rows_), join));
  }

  Status operator()(const ast::OrderBy& order) {
    TARN_TRY(rows_.relation, ResolveOrderBy(scope_, rows_, order.items));
    return Ok();
  }

  Status operator()(const ast::Limit& limit) {
    TARN_TRY(rows_.relation, ResolveLimit(scope_, rows_.relation, limit));
    return Ok();
  }

  Status operator()(const ast::SetOperation& operation) {
    TARN_TRY(std::vector<Output> inputs, ResolveInputs(scope_, operation.inputs));
    inputs.insert(inputs.begin(), OutputOf(analysis(), rows_));
    TARN_TRY(const Output output, Combine(scope_, operation, inputs));
    rows_ = RowsOf(output);
    return Ok();
  }

  Status operator()(const ast::With& with) {
    TARN_TRY(scope_.ctes, with_.Define(with, scope_));
    return Ok();
  }

  Status operator()(const ast::TableOperator& op) {
    return Become(ResolveTableOperator(scope_, rows_, op));
  }

 private:
  Analysis& analysis() const { return scope_.analysis(); }

  Status Become(Result<Rows> rows) {
    TARN_TRY(rows_, std::move(rows));
    return Ok();
  }

  Scope Windowing(std::string_view clause, Calls& calls) const {
    Scope scope = scope_.Inner(rows_.names, clause);
    scope.calls = &calls;
    scope.allows_windows = true;
    return scope;
  }

  RelationPtr WithWindows(Calls& calls) const {
    return Relate(Window{rows_.relation, std::move(calls.windows)});
  }

  // A column that an operator names takes over from a table alias of that name.
  void DropAlias(std::string_view name) {
    std::erase_if(rows_.names.ranges,
                  [&](const RangeVariable& range) { return EqualsIgnoreCase(range.name, name); });
  }

  static Error NotInInput(const ast::Identifier& name, std::string_view op) {
    return SqlError(name.at, "Column name in pipe {} not found in input table: {}", op, name.name);
  }

  Status AddTarget(const ast::Identifier& name, std::string_view op,
                   std::vector<NamedColumn*>& targets) {
    std::vector<NamedColumn>& columns = rows_.names.columns;
    TARN_TRY(const NamedColumn* found, FindColumn(columns, name.name, name.at));
    if (found == nullptr || found->pseudo) return NotInInput(name, op);
    if (std::ranges::find(targets, found) != targets.end()) {
      return SqlError(name.at, "Duplicate column name in pipe {}: {}", op, name.name);
    }
    targets.push_back(&columns[found - columns.data()]);
    return Ok();
  }

  static std::vector<NamedColumn> Restate(std::span<const NamedColumn> columns,
                                          const Regrouper& regrouper) {
    std::vector<NamedColumn> kept;
    for (const NamedColumn& column : columns) {
      const Result<ExprPtr> value = regrouper.Apply(column.value, "", {});
      if (value.ok()) kept.push_back({column.name, *value});
    }
    return kept;
  }

  static Names Restate(const Names& names, const Regrouper& regrouper) {
    Names restated{Restate(names.columns, regrouper), {}, *regrouper.Apply(names.row, "", {})};
    for (RangeVariable range : names.ranges) {
      const Result<ExprPtr> row = regrouper.Apply(range.row, "", {});
      if (!row.ok()) {
        range.columns =
            std::make_shared<std::vector<NamedColumn>>(Names::OfValueTable(range.row, "").columns);
      }
      range.row = row.ok() ? *row : nullptr;
      if (range.columns) {
        range.columns =
            std::make_shared<std::vector<NamedColumn>>(Restate(*range.columns, regrouper));
      }
      restated.ranges.push_back(std::move(range));
    }
    return restated;
  }

  Scope scope_;
  Rows rows_;
  WithClause& with_;
  SourceLocation at_;
  std::vector<Operand> written_;  // if the last operator was SELECT
};

}  // namespace

Result<Output> ResolvePipes(const Scope& scope, Rows input,
                            std::span<const ast::PipeOperator> pipes, WithClause& with) {
  Pipeline pipeline(scope, std::move(input), with);
  for (const ast::PipeOperator& pipe : pipes) TARN_CHECK(pipeline.Apply(pipe));
  return pipeline.Finish();
}

}  // namespace tarn::sql
