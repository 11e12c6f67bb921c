#include "plan/obstacles.h"

#include <algorithm>

#include "sql/tree_walk.h"

namespace tarn::plan {
namespace {

using sql::ExprPtr;

// What `expr` does to its operands, as a sentence names it.
std::string Operation(const sql::Expr& expr) {
  constexpr std::pair<std::string_view, std::string_view> kOperators[] = {
      {"$add", "+"},     {"$subtract", "-"}, {"$multiply", "*"},     {"$divide", "/"},
      {"$like", "LIKE"}, {"$case", "CASE"},  {"$extract", "EXTRACT"}};
  if (expr.As<sql::Cast>() != nullptr) return Format("a cast to {}", expr.type.ToString());
  const auto* call = expr.As<sql::Call>();
  if (call == nullptr) return "an expression";
  const std::string_view name = call->function->name();
  for (const auto& [internal, written] : kOperators) {
    if (name == internal) return std::string(written);
  }
  return name.starts_with('$') ? "an operator" : std::string(name);
}

bool HoldsSubquery(const ExprPtr& expr) {
  bool found = false;
  sql::Walk(expr, {.relation = [&](const sql::RelationPtr&) { found = true; }});
  return found;
}

bool IsComparison(const sql::Expr& expr) {
  constexpr std::string_view kComparisons[] = {
      "$equal",   "$not_equal", "$less",     "$less_or_equal", "$greater", "$greater_or_equal",
      "$between", "$in",        "$in_array", "$is_null"};
  return std::ranges::any_of(kComparisons, [&](auto name) { return sql::IsCall(expr, name); });
}

// The filters of one scan, seen from one key column.
class Inspector {
 public:
  Inspector(const KeyColumn& key, std::string_view role, Reach reach)
      : key_(key), subject_(Format("the {} column {}", role, key.name)), reach_(reach) {}

  bool Prunes(const ExprPtr& filter) const {
    return key_.id && CanPrune(filter, {&*key_.id, 1}, reach_);
  }

  bool Mentions(const ExprPtr& expr) const {
    return key_.id && std::ranges::count(ReferencedColumns(expr), *key_.id) != 0;
  }

  // Requires that none of `filters` prunes.
  Obstacle Explain(const Conjuncts& filters) const {
    for (const ExprPtr& filter : filters) {
      if (Mentions(filter)) return Explain(filter);
    }
    if (!key_.id) return {"NO_FILTER", Format("The query has no filter on {}.", subject_)};
    return {"NO_FILTER",
            Format("No filter on {} reaches this scan. One that comes after a LIMIT, after an "
                   "aggregation or a window that is not keyed by it, or on the other side of a "
                   "join, is applied too late.",
                   subject_)};
  }

 private:
  // `filter` mentions the key and does not prune.
  Obstacle Explain(const ExprPtr& filter) const {
    const bool any = sql::IsCall(*filter, "$or");
    if (any || sql::IsCall(*filter, "$and") || sql::IsCall(*filter, "$not")) {
      const auto& parts = filter->As<sql::Call>()->arguments;
      for (const ExprPtr& part : parts) {
        if (Mentions(part) && !Prunes(part)) return Explain(part);
      }
      return {"OR", Format("The filter on {} is joined by OR to a condition that any of its "
                           "values could meet.",
                           subject_)};
    }
    if (HoldsSubquery(filter)) {
      return {"SUBQUERY",
              Format("The filter compares {} with a subquery, whose result is not known when the "
                     "query is planned. Use a script variable or a parameter.",
                     subject_)};
    }
    if (std::ranges::any_of(ReferencedColumns(filter), [&](int id) { return id != key_.id; })) {
      return {"OTHER_COLUMN",
              Format("The filter compares {} with another column, not with a constant.", subject_)};
    }
    return IsComparison(*filter)
               ? ExplainComparison(*filter->As<sql::Call>())
               : Obstacle{"OPERATOR",
                          Format("The filter tests {} with {}. Only =, !=, <, >, BETWEEN, IN and "
                                 "IS NULL prune.",
                                 subject_, Operation(*filter))};
  }

  Obstacle ExplainComparison(const sql::Call& comparison) const {
    for (const ExprPtr& operand : comparison.arguments) {
      if (!Mentions(operand) || MonotoneColumn(operand.get(), reach_)) continue;
      return {"FUNCTION",
              Format("The filter wraps {} in {}, which hides its range. Compare the column "
                     "itself with a constant.",
                     subject_, Operation(*Innermost(&*operand)))};
    }
    return {"NOT_CONSTANT",
            Format("The filter compares {} with a value that is not known when the query is "
                   "planned.",
                   subject_)};
  }

  // The first operation, going out from the key, that pruning cannot see through.
  const sql::Expr* Innermost(const sql::Expr* opaque) const {
    const sql::Expr* inner = nullptr;
    sql::ForEachChild(*opaque, {.expr = [&](const ExprPtr& child) {
      if (Mentions(child) && !MonotoneColumn(child.get(), reach_)) inner = child.get();
    }});
    return inner != nullptr ? Innermost(inner) : opaque;
  }

  const KeyColumn& key_;
  std::string subject_;
  Reach reach_;
};

bool AnyPrunes(const Inspector& inspector, const Conjuncts& filters) {
  return std::ranges::any_of(filters, [&](const ExprPtr& one) { return inspector.Prunes(one); });
}

// The first of `keys` that a filter mentions, or else the first.
const KeyColumn& Filtered(std::span<const KeyColumn> keys, const Conjuncts& filters) {
  for (const KeyColumn& key : keys) {
    for (const ExprPtr& filter : filters) {
      if (key.id && std::ranges::count(ReferencedColumns(filter), *key.id) != 0) return key;
    }
  }
  return keys.front();
}

}  // namespace

std::optional<Obstacle> PartitionObstacle(const Conjuncts& filters, std::span<const KeyColumn> keys,
                                          Reach reach) {
  std::vector<int> ids;
  for (const KeyColumn& key : keys) {
    if (key.id) ids.push_back(*key.id);
  }
  if (std::ranges::any_of(filters, [&](const ExprPtr& one) { return CanPrune(one, ids, reach); }))
    return std::nullopt;
  return Inspector(Filtered(keys, filters), "partitioning", reach).Explain(filters);
}

std::optional<Obstacle> ClusteringObstacle(const Conjuncts& filters,
                                           std::span<const KeyColumn> keys) {
  const KeyColumn& key = Filtered(keys, filters);
  const Inspector inspector(key, "clustering", Reach::kMonotone);
  if (!AnyPrunes(inspector, filters)) return inspector.Explain(filters);
  if (&key == &keys.front()) return std::nullopt;
  return Obstacle{"NOT_LEADING_COLUMN",
                  Format("The query filters on {}, but not on the first clustering column, {}. "
                         "Rows are sorted by that one first, so few blocks can be skipped.",
                         key.name, keys.front().name)};
}

}  // namespace tarn::plan
