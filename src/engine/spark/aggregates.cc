// GROUP BY and aggregate calls. What a call reads is first made a column of its input.
#include <algorithm>
#include <cmath>

#include "engine/spark/lowerer.h"

namespace tarn::engine::spark {
namespace {

using enum TypeKind;
using sql::AggregateCall;

// However many numbers of this size there are, the sum of their squares is finite.
constexpr double kSummableMagnitude = 1e100;
constexpr double kMostRows = 1e19;

constexpr std::pair<std::string_view, std::string_view> kPlainAggregates[] = {
    {"COUNT", "count"},          {"MAX", "max"},           {"MIN", "min"},
    {"LOGICAL_AND", "bool_and"}, {"BIT_AND", "bit_and"},   {"BIT_OR", "bit_or"},
    {"BIT_XOR", "bit_xor"},      {"LOGICAL_OR", "bool_or"}};

// The calls of Spark's aggregates that make up one of GoogleSQL's. All of them skip NULLs.
struct Reducer {
  std::string condition;  // of the rows that count, or empty
  bool distinct;
  std::string_view over;

  void Require(std::string_view test) {
    condition += Format("{}{}", condition.empty() ? "" : " AND ", test);
  }
  std::string Guarded(std::string_view value) const {
    return condition.empty() ? std::string(value) : Format("IF({}, {}, NULL)", condition, value);
  }
  Term Call(std::string_view function, std::string_view value, const Type& type,
            std::string_view more = {}) const {
    return {
        Format("({}({}{}{}){})", function, distinct ? "DISTINCT " : "", Guarded(value), more, over),
        type};
  }
};

// `value` as a FLOAT64, unless sums of it could overflow. Infinities and NaN may be let through.
std::string Summable(const Term& value, bool only_finite) {
  if (value.bound < kSummableMagnitude) return Format("double({})", value.sql);
  return Format("IF(abs({0}) >= {1}D{2}, raise_error('unfit'), {0})", value.sql, kSummableMagnitude,
                only_finite ? "" : Format(" AND abs({}) < double('inf')", value.sql));
}

std::optional<Term> SumOrAverage(bool sum, const Term& value, const Reducer& reducer) {
  if (value.type.Is(kFloat64)) {
    return reducer.Call(sum ? "sum" : "avg", Summable(value, false), kFloat64)
        .Bounded(value.bound < kSummableMagnitude ? value.bound * kMostRows : INFINITY);
  }
  if (!value.type.Is(kInt64) && !value.type.Is(kNumeric)) return std::nullopt;
  if (sum) return reducer.Call("sum", value.sql, value.type);
  const Term count = reducer.Call("count", value.sql, kInt64);
  if (value.type.Is(kNumeric)) {
    return DivideNumerics(reducer.Call("sum", value.sql, kNumeric),
                          *LowerCast(count, kNumeric, false));
  }
  const Term total = reducer.Call("sum", Format("CAST({} AS DECIMAL(19,0))", value.sql), kNumeric);
  return Apply("double($0) / $1", {{total, count}}, kFloat64).Bounded(value.bound);
}

// Spark's own divides by zero where either side is constant.
Term Correlation(const Term& x, const Term& y, Reducer reducer) {
  reducer.Require(x.sql + " IS NOT NULL");
  reducer.Require(y.sql + " IS NOT NULL");
  const Term parts[] = {
      reducer.Call("covar_samp", Summable(x, true), kFloat64, ", " + Summable(y, true)),
      reducer.Call("stddev_samp", Summable(x, true), kFloat64),
      reducer.Call("stddev_samp", Summable(y, true), kFloat64)};
  return Apply("IF($1 * $2 = 0, double('nan'), $0 / ($1 * $2))", parts, kFloat64);
}

std::optional<Term> Statistic(std::string_view name, Terms arguments, const Reducer& reducer) {
  if (!arguments[0].type.Is(kFloat64) && !arguments[0].type.Is(kInt64)) return std::nullopt;
  if (name == "CORR") return Correlation(arguments[0], arguments[1], reducer);
  const std::string second = arguments.size() > 1 ? ", " + Summable(arguments[1], true) : "";
  return reducer.Call(ToLower(name), Summable(arguments[0], true), kFloat64, second);
}

std::optional<Term> Reduce(std::string_view name, Terms arguments, const Reducer& reducer,
                           const Type& type) {
  if (name == "$count_star") return reducer.Call("count", "1", type);
  if (arguments.empty()) return std::nullopt;
  const Term& value = arguments[0];
  if (name == "MIN" && value.MayBeNan()) {
    return Apply("-$0", reducer.Call("max", "-" + value.sql, type), type);
  }
  for (const auto& [known, function] : kPlainAggregates) {
    if (name != known) continue;
    const bool picks = name == "MIN" || name == "MAX";
    return reducer.Call(function, value.sql, type).Bounded(picks ? value.bound : INFINITY);
  }
  if (name == "COUNTIF") return reducer.Call("count", Format("nullif({}, false)", value.sql), type);
  if (name == "ANY_VALUE") return reducer.Call("first", value.sql, type, ", true");
  if (name == "SUM" || name == "AVG") return SumOrAverage(name == "SUM", value, reducer);
  if (name.starts_with("VAR_") || name.starts_with("STDDEV_") || name.starts_with("COVAR_") ||
      name == "CORR") {
    return Statistic(name, arguments, reducer);
  }
  return std::nullopt;
}

// A branch of a comparator of the records `l` and `r`, by their field at `index`.
std::string CompareSql(const OrderTerm& term, size_t index) {
  return Format(
      " WHEN NOT (l.f{0} <=> r.f{0}) THEN CASE WHEN l.f{0} IS NULL THEN {1} WHEN r.f{0} IS NULL "
      "THEN -({1}) WHEN l.f{0} {2} r.f{0} THEN -1 ELSE 1 END",
      index, term.nulls_first ? -1 : 1, term.descending != term.negated ? '>' : '<');
}

}  // namespace

// Spark's lists have no order and drop NULLs, so each value goes in a record with its keys.
Term Collect(const Term& value, std::span<const OrderTerm> order, std::string_view condition,
             std::string_view over) {
  std::vector<Term> fields = {value};
  std::string comparator;
  for (const OrderTerm& term : order) {
    comparator += CompareSql(term, fields.size());
    fields.emplace_back(term.key_sql(), Type());
  }
  const Reducer reducer{std::string(condition), false, over};
  std::string list = reducer.Call("collect_list", Record(fields).sql, {}).sql;
  if (!order.empty())
    list = Format("array_sort({}, (l, r) -> CASE{} ELSE 0 END)", list, comparator);
  return {Format("transform({}, e -> e.f0)", list), Type::Array(value.type)};
}

Term Lowerer::LowerCollector(Select& rows, const AggregateCall& call, const Term& value,
                             std::string condition, std::string_view over) {
  const std::string_view name = call.function->name();
  const Type& type = call.column.type;
  if (call.distinct && value.type.Contains(kFloat64)) {
    return Refuse(Format("{} of DISTINCT FLOAT64 values", name), type);
  }
  if (value.type.Is(kBytes) && name == "STRING_AGG") return Refuse("STRING_AGG of BYTES", type);
  if (name != "ARRAY_AGG" || call.nulls == sql::NullHandling::kIgnore) {
    condition += Format("{}{} IS NOT NULL", condition.empty() ? "" : " AND ", value.sql);
  }
  Term list = Collect(value, OrderOf(rows, call.order), condition, over);
  if (call.distinct) list = Apply("array_distinct($0)", list, list.type);
  if (call.limit) {
    list = Apply(Format("slice($0, 1, {})", std::min(*call.limit, kLargestInt)), list, list.type);
  }
  if (name == "STRING_AGG") {
    return Apply("IF(size($0) > 0, array_join($0, $1), NULL)",
                 {{list, Expression(call.arguments[1])}}, type);
  }
  return Apply(
      name == "ARRAY_AGG" ? "IF(size($0) > 0, $0, NULL)" : "IF(size($0) > 0, flatten($0), NULL)",
      list, type);
}

Term Lowerer::LowerAggregate(Select& rows, const AggregateCall& call, std::string_view over) {
  const std::string_view name = call.function->name();
  const Type& type = call.column.type;
  if (call.safe) return Refuse(Format("the function SAFE.{}", name), type);
  if (call.distinct && !over.empty()) return Refuse("DISTINCT in a window", type);
  const auto column = [&](const sql::ExprPtr& expr) {
    return Materialize(rows, Evaluate(rows, expr));
  };
  Reducer reducer{call.filter ? column(call.filter).sql : "", call.distinct, over};
  std::vector<Term> arguments;
  for (const sql::ExprPtr& argument : call.arguments) arguments.push_back(column(argument));
  if (name == "MAX_BY" || name == "MIN_BY" || (name == "ANY_VALUE" && call.having)) {
    const Term rank = call.having ? column(call.having) : arguments[1];
    if (rank.MayBeNan() || !rank.type.fields().empty() || !reducer.condition.empty()) {
      return Refuse(Format("{} by a key of {}", name, KindName(rank.type.kind())), type);
    }
    // Among the rows of the extreme rank, one whose value is not NULL wins.
    const bool greatest = call.having ? call.having_max : name == "MAX_BY";
    const std::string key = Format(", IF({0} IS NULL, NULL, struct({0}, {1} IS {2}NULL))", rank.sql,
                                   arguments[0].sql, greatest ? "NOT " : "");
    reducer.distinct = false;
    return reducer.Call(greatest ? "max_by" : "min_by", arguments[0].sql, type, key);
  }
  if (call.having) return Refuse(Format("{} with HAVING MAX or MIN", name), type);
  if (name == "ARRAY_AGG" || name == "ARRAY_CONCAT_AGG" || name == "STRING_AGG") {
    return LowerCollector(rows, call, arguments[0], reducer.condition, over);
  }
  if (auto term = Reduce(name, arguments, reducer, type)) return *std::move(term);
  const std::string_view of = arguments.empty() ? "" : KindName(arguments[0].type.kind());
  return Refuse(Format("the function {}({})", name, of), type);
}

std::string Lowerer::GroupBySets(Select rows, const sql::Aggregate& node, Terms keys,
                                 std::span<const std::vector<size_t>> sets,
                                 std::vector<Select::Item> items,
                                 std::span<const sql::ColumnDef> outputs) {
  const auto is_grouped = [&](size_t key) {
    return std::ranges::any_of(sets,
                               [&](const auto& set) { return std::ranges::count(set, key) > 0; });
  };
  for (size_t i = 0; i < keys.size(); ++i) {
    const Term key = is_grouped(i) ? keys[i] : Constant(Value::Null(keys[i].type));
    items.push_back(Output(node.keys[i].column, key));
  }
  for (const auto& [column, i] : node.groupings) {
    const std::string flag = is_grouped(i) ? Format("bigint(grouping({}))", keys[i].sql) : "1L";
    items.push_back(Output(column, {flag, column.type}));
  }
  // Without an aggregate, a grand total would have a row for each of its input's.
  const Name count = NewName();
  items.push_back({count, "count(1)"});
  rows.Group(sets.empty() ? "" : GroupingSetsSql(sets, keys), std::move(items));
  rows.Nest();
  return "(" + std::move(rows).Render(NamesOf(outputs)) + ")";
}

Select Lowerer::Lower(const sql::Relation& relation, const sql::Aggregate& node) {
  Select rows = Relation(node.input);
  std::vector<Term> keys;
  for (const auto& key : node.keys) keys.push_back(NewColumn(rows, Evaluate(rows, key.value)));
  std::vector<Select::Item> items;
  for (const AggregateCall& call : node.calls) {
    items.push_back(Output(call.column, LowerAggregate(rows, call, "")));
  }
  if (node.grouping_sets.empty()) {
    for (size_t i = 0; i < keys.size(); ++i) items.push_back(Output(node.keys[i].column, keys[i]));
    for (const auto& grouping : node.groupings) items.push_back(Output(grouping.first, {"0L", {}}));
    rows.Group(ListSql(keys), std::move(items));
    return rows;
  }
  // Spark gives no grand total of no rows, so each one is a query of its own.
  std::vector<std::vector<size_t>> sets = node.grouping_sets;
  const size_t totals = std::erase(sets, std::vector<size_t>());
  std::vector<std::string> queries;
  if (!sets.empty()) queries = {GroupBySets(rows, node, keys, sets, items, relation.columns)};
  if (totals > 0) {
    std::string total = GroupBySets(std::move(rows), node, keys, {}, items, relation.columns);
    queries.push_back(totals == 1 ? std::move(total)
                                  : Format("(SELECT t.* FROM {} t, range({}))", total, totals));
  }
  std::string sql = BalancedSql(queries, "UNION ALL");
  Bound(sql);
  return From(sql, relation.columns);
}

}  // namespace tarn::engine::spark
