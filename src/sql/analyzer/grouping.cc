#include "sql/analyzer/grouping.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"

namespace tarn::sql {
namespace {

using KeySet = std::vector<size_t>;
using KeySets = std::vector<KeySet>;
using Kind = ast::GroupItem::Kind;

constexpr size_t kMaxGroupingSets = 4096;
constexpr size_t kMaxCubeItems = 12;

KeySet Merged(KeySet set, const KeySet& more) {
  set.insert(set.end(), more.begin(), more.end());
  std::ranges::sort(set);
  set.erase(std::unique(set.begin(), set.end()), set.end());
  return set;
}

// The keys of an expression, or of a list of them in parentheses.
Result<KeySet> ResolveSet(const ast::GroupItem& item, const Grouping::KeyResolver& resolve) {
  if (item.kind == Kind::kEmpty) return KeySet();
  if (item.kind != Kind::kExpr) {
    return SqlError(item.at, "ROLLUP, CUBE and GROUPING SETS cannot be nested like this");
  }
  const auto* list = item.expr->As<ast::StructConstructor>();
  if (list == nullptr || !list->is_tuple) {
    TARN_TRY(const size_t key, resolve(item));
    return KeySet{key};
  }
  KeySet set;
  for (const ast::AliasedExpr& field : list->fields) {
    TARN_TRY(set.emplace_back(), resolve({.at = field.expr->at, .expr = field.expr}));
  }
  return Merged(std::move(set), {});
}

Error TooManySets(SourceLocation at) {
  return SqlError(at, "At most {} grouping sets are allowed", kMaxGroupingSets);
}

Result<KeySets> Expand(const ast::GroupItem& item, const Grouping::KeyResolver& resolve) {
  if (item.kind == Kind::kExpr || item.kind == Kind::kEmpty) {
    TARN_TRY(KeySet set, ResolveSet(item, resolve));
    return KeySets{std::move(set)};
  }
  if (item.kind == Kind::kCube && item.items.size() > kMaxCubeItems) return TooManySets(item.at);
  KeySets sets(item.kind == Kind::kGroupingSets ? 0 : 1);
  for (const ast::GroupItem& part : item.items) {
    if (item.kind == Kind::kGroupingSets) {
      TARN_TRY(const KeySets more, Expand(part, resolve));
      sets.insert(sets.end(), more.begin(), more.end());
    } else {
      TARN_TRY(const KeySet set, ResolveSet(part, resolve));
      const size_t count = sets.size();
      for (size_t i = item.kind == Kind::kCube ? 0 : count - 1; i < count; ++i) {
        sets.push_back(Merged(sets[i], set));
      }
    }
    if (sets.size() > kMaxGroupingSets) return TooManySets(item.at);
  }
  if (item.kind != Kind::kGroupingSets) std::ranges::reverse(sets);
  return sets;
}

}  // namespace

// One walk over an expression.
class Regrouper::Pass {
 public:
  explicit Pass(const Regrouper& owner, bool paths_only = false)
      : owner_(owner), paths_only_(paths_only) {}

  ExprPtr Rewrite(const ExprPtr& expr) {
    if (expr->As<Literal>() != nullptr) return expr;
    const bool path = IsSimple(*expr);
    if (const auto key =
            paths_only_ && !path ? std::nullopt : owner_.keys_.Find(*owner_.Canonical(expr))) {
      ExprPtr column = MakeRef(owner_.columns_[*key]);
      if (path || !owner_.prefers_paths_) return column;
      Pass from_paths(owner_, true);
      ExprPtr rebuilt = from_paths.Rewrite(expr);
      return from_paths.ungrouped_ ? column : rebuilt;
    }
    const auto* ref = expr->As<ColumnRef>();
    if (ref == nullptr) return MapChildren(expr, rewriter_);
    if (!ungrouped_ && std::ranges::binary_search(owner_.hidden_, ref->id)) ungrouped_ = ref->id;
    return expr;
  }

  // The first column of the input that no key covered.
  std::optional<int> ungrouped() const { return ungrouped_; }

 private:
  const Regrouper& owner_;
  bool paths_only_;
  std::optional<int> ungrouped_;
  Rewriter rewriter_{[this](const ExprPtr& expr) { return Rewrite(expr); },
                     [this](const RelationPtr& input) { return MapChildren(input, rewriter_); }};
};

Regrouper::Regrouper(std::span<const ColumnDef> input, const std::vector<Calls::Use>& uses,
                     std::string_view fault)
    : uses_(uses), fault_(fault) {
  for (const ColumnDef& column : input) hidden_.push_back(column.id);
  std::ranges::sort(hidden_);
}

void Regrouper::MatchCalls(std::span<const Calls::Expansion> expansions) {
  const auto same = [&](const ExprPtr& a, const ExprPtr& b) {
    return SameExpr(*Canonical(a), *Canonical(b));
  };
  std::vector<const Calls::Expansion*> firsts;
  for (const Calls::Expansion& call : expansions) {
    bool has_subquery = false;
    Walk(call.value, {.relation = [&](const RelationPtr&) { has_subquery = true; }});
    if (!has_subquery || IsVolatile(call.value)) continue;
    const auto first = std::ranges::find_if(firsts, [&](const Calls::Expansion* other) {
      return other->routine == call.routine &&
             std::ranges::equal(other->arguments, call.arguments, same);
    });
    if (first == firsts.end()) {
      firsts.push_back(&call);
    } else {
      canonical_[call.value] = Canonical((*first)->value);
    }
  }
}

ExprPtr Regrouper::Canonical(const ExprPtr& expr) const {
  if (canonical_.empty()) return expr;
  if (const auto known = canonical_.find(expr); known != canonical_.end()) return known->second;
  ExprPtr mapped =
      MapChildren(expr, {.expr = [&](const ExprPtr& child) { return Canonical(child); }});
  return canonical_[expr] = std::move(mapped);
}

void Regrouper::Add(const Computed& key) {
  keys_.Add(Canonical(key.value), columns_.size());
  columns_.push_back(key.column);
}

Result<ExprPtr> Regrouper::Apply(const ExprPtr& expr, std::string_view clause,
                                 SourceLocation at) const {
  if (!expr) return expr;
  Pass pass(*this);
  ExprPtr rewritten = pass.Rewrite(expr);
  if (!pass.ungrouped()) return rewritten;
  const ColumnDef column{*pass.ungrouped()};
  for (const Calls::Use& use : uses_) {
    if (std::pair(use.at.line, use.at.column) < std::pair(at.line, at.column)) continue;
    if (!RefersTo(use.value, std::span(&column, 1))) continue;
    Pass alone(*this);
    alone.Rewrite(use.value);
    if (!alone.ungrouped()) continue;
    return SqlError(use.at, "{} expression references {}{} which is {}", clause,
                    use.name.find('.') == std::string::npos ? "column " : "", use.name, fault_);
  }
  return SqlError(at, "{} expression references a column which is {}", clause, fault_);
}

Status Regrouper::Apply(WindowCall& window) const {
  for (ExprPtr& argument : window.call.arguments) {
    TARN_TRY(argument, Apply(argument, "Analytic function argument", {}));
  }
  TARN_TRY(window.call.filter, Apply(window.call.filter, "Analytic function argument", {}));
  for (ExprPtr& key : window.partition) {
    TARN_TRY(key, Apply(key, "PARTITION BY", {}));
  }
  for (SortKey& key : window.order) {
    TARN_TRY(key.value, Apply(key.value, "Window ORDER BY", {}));
  }
  return Ok();
}

Result<size_t> Grouping::AddKey(const Operand& value) {
  if (!SupportsGrouping(value.type())) {
    return SqlError(value.at, "Grouping by expressions of type {} is not allowed",
                    value.type().ToString());
  }
  if (const std::optional<size_t> known = index_.Find(*value.expr)) return *known;
  if (value.constant() == nullptr) index_.Add(value.expr, keys_.size());
  keys_.push_back(analysis_.NewComputed(value.expr));
  return keys_.size() - 1;
}

Status Grouping::AddItems(std::span<const ast::GroupItem> items, const KeyResolver& resolve) {
  KeySets product(1);
  KeySet plain;
  bool has_sets = false;
  for (const ast::GroupItem& item : items) {
    if (item.kind == Kind::kEmpty) continue;
    if (item.kind == Kind::kExpr) {
      TARN_TRY(plain.emplace_back(), resolve(item));
      continue;
    }
    has_sets = true;
    TARN_TRY(const KeySets sets, Expand(item, resolve));
    if (product.size() * sets.size() > kMaxGroupingSets) return TooManySets(item.at);
    for (const KeySet& left : std::exchange(product, {})) {
      for (const KeySet& right : sets) product.push_back(Merged(left, right));
    }
  }
  if (!has_sets) return Ok();
  for (KeySet& set : product) sets_.push_back(Merged(std::move(set), plain));
  return Ok();
}

Result<Grouping::Grouped> Grouping::Apply(RelationPtr input, const Calls& calls) const {
  Aggregate aggregate{Extend(std::move(input), calls.inputs), keys_, calls.aggregates, sets_};
  for (const Calls::Grouping& grouping : calls.groupings) {
    const auto key = std::ranges::find_if(keys_, [&](const Computed& candidate) {
      return SameExpr(*candidate.value, *grouping.key);
    });
    if (key == keys_.end()) {
      return SqlError(grouping.at,
                      "GROUPING must have an argument that exists within the group-by expression "
                      "list");
    }
    aggregate.groupings.emplace_back(grouping.column, key - keys_.begin());
  }
  Regrouper regrouper(aggregate.input->columns, calls.uses);
  if (has_sets()) regrouper.PreferPaths();
  regrouper.MatchCalls(calls.expansions);
  for (const Computed& key : keys_) regrouper.Add(key);
  return Grouped{Relate(std::move(aggregate)), std::move(regrouper)};
}

ExprPtr RowPacker::Carry(const ExprPtr& value) {
  if (value->As<Literal>() != nullptr) return value;
  if (const std::optional<size_t> known = index_.Find(*value))
    return MakeRef(carried_[*known].column);
  index_.Add(value, carried_.size());
  return MakeRef(carried_.emplace_back(analysis_.NewComputed(value)).column);
}

ExprPtr RowPacker::Pack() const {
  std::vector<ExprPtr> values;
  for (const Computed& carried : carried_) values.push_back(carried.value);
  return Tuple(std::move(values));
}

std::vector<Computed> RowPacker::Unpack(const ExprPtr& row) const {
  std::vector<Computed> columns;
  for (const Computed& carried : carried_) {
    columns.push_back({carried.column, FieldOf(row, columns.size())});
  }
  return columns;
}

Result<RelationPtr> Distinct(Analysis& analysis, RelationPtr input,
                             std::span<const Operand> columns, std::string_view clause) {
  Aggregate aggregate{std::move(input)};
  for (const Operand& column : columns) {
    if (!SupportsGrouping(column.type())) {
      return SqlError(column.at, "Column {} of type {} cannot be used in {}",
                      aggregate.keys.size() + 1, column.type().ToString(), clause);
    }
    aggregate.keys.push_back(analysis.NewComputed(column.expr));
  }
  return Relate(std::move(aggregate));
}

}  // namespace tarn::sql
