// Window functions and their frames.
#include <algorithm>

#include "engine/spark/lowerer.h"

namespace tarn::engine::spark {
namespace {

constexpr std::string_view kNavigators[] = {
    "ROW_NUMBER", "RANK", "DENSE_RANK",  "PERCENT_RANK", "CUME_DIST", "NTILE",
    "LAG",        "LEAD", "FIRST_VALUE", "LAST_VALUE",   "NTH_VALUE"};

// An offset or a count, which Spark holds in 32 bits.
std::optional<std::string> SmallInteger(const std::optional<Value>& value) {
  if (!value || value->is_null() || !value->type().Is(TypeKind::kInt64) ||
      value->integer() >= kLargestInt) {
    return std::nullopt;
  }
  return std::to_string(value->integer());
}

bool EndsBeforeItStarts(const sql::Frame& frame) {
  if (frame.start.kind != frame.end.kind || !HasOffset(frame.start)) return false;
  const int order = Compare(frame.start.offset.cell(), frame.end.offset.cell());
  return frame.start.kind == sql::FrameBound::Kind::kPreceding ? order < 0 : order > 0;
}

}  // namespace

std::string Lowerer::OverSql(Select& rows, const sql::WindowCall& window) {
  std::vector<Term> partition;
  for (const auto& key : window.partition)
    partition.push_back(Materialize(rows, Evaluate(rows, key)));
  std::vector<OrderTerm> order;
  for (const sql::SortKey& key : window.order) {
    order.push_back(OrderTermOf(rows, Evaluate(rows, key.value), key));
  }
  // Spark numbers rows, and takes a frame, only in some order.
  const bool needs_order = window.frame || window.call.function->kind == sql::FunctionKind::kWindow;
  std::string sql = Format("{}{}{}", partition.empty() ? "" : "PARTITION BY ", ListSql(partition),
                           order.empty() && needs_order ? " ORDER BY true" : OrderSql(order));
  const auto edge = [&](const sql::FrameBound& bound) {
    const std::optional<std::string> offset = HasOffset(bound) ? SmallInteger(bound.offset) : "";
    if (!offset) Refuse("a frame whose offset is not a small INT64");
    return BoundSql(bound, offset.value_or(""));
  };
  if (const auto& frame = window.frame) {
    if (EndsBeforeItStarts(*frame)) Refuse("a frame that ends before it starts");
    sql += Format(" {} BETWEEN {} AND {}", frame->rows ? "ROWS" : "RANGE", edge(frame->start),
                  edge(frame->end));
  }
  return Format(" OVER ({})", sql);
}

Term Lowerer::Navigate(Select& rows, const sql::AggregateCall& call, std::string_view over) {
  const std::string_view name = call.function->name();
  const Type& type = call.column.type;
  if (std::ranges::count(kNavigators, name) == 0) {
    return Refuse(Format("the function {}", name), type);
  }
  std::vector<Term> arguments;
  const size_t count_at = name == "NTILE" ? 0 : 1;
  for (const sql::ExprPtr& expr : call.arguments) {
    const Term argument = Evaluate(rows, expr);
    if (arguments.size() != count_at) {
      arguments.push_back(argument.constant && !arguments.empty() ? argument
                                                                  : Materialize(rows, argument));
    } else if (const std::optional<std::string> count = SmallInteger(argument.constant)) {
      arguments.emplace_back(*count, argument.type);
    } else {
      return Refuse(Format("{} with so large a count", name), type);
    }
  }
  return {
      Format("CAST({}({}){}{} AS {})", ToLower(name), ListSql(arguments),
             call.nulls == sql::NullHandling::kIgnore ? " IGNORE NULLS" : "", over, TypeName(type)),
      type};
}

Select Lowerer::Lower(const sql::Relation& /*relation*/, const sql::Window& node) {
  Select rows = Relation(node.input);
  std::vector<Select::Item> items;
  for (const sql::WindowCall& window : node.calls) {
    const std::string over = OverSql(rows, window);
    const bool aggregates = window.call.function->kind == sql::FunctionKind::kAggregate;
    items.push_back(Output(window.call.column, aggregates ? LowerAggregate(rows, window.call, over)
                                                          : Navigate(rows, window.call, over)));
  }
  rows.ComputeAcrossRows(std::move(items));
  return rows;
}

}  // namespace tarn::engine::spark
