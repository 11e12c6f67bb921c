#include "sql/tree_walk.h"

#include <algorithm>
#include <cmath>

namespace tarn::sql {
namespace {

// Calls `on` for each child pointer that is set in a node, whether the node is const or not.
template <typename On>
class Children {
 public:
  explicit Children(On on) : on_(std::move(on)) {}

  template <typename... Parts>
  void All(Parts&... parts) {
    (One(parts), ...);
  }

  template <typename Part>
  void One(Part& part) {
    using P = std::remove_const_t<Part>;
    if constexpr (std::is_same_v<P, ExprPtr> || std::is_same_v<P, RelationPtr>) {
      if (part) on_(part);
    } else if constexpr (requires { part.begin(); }) {
      for (auto& item : part) One(item);
    } else if constexpr (std::is_same_v<P, Computed> || std::is_same_v<P, SortKey>) {
      One(part.value);
    } else if constexpr (std::is_same_v<P, Call>) {
      One(part.arguments);
    } else if constexpr (std::is_same_v<P, Cast>) {
      All(part.operand, part.format, part.zone);
    } else if constexpr (std::is_same_v<P, MakeNested>) {
      One(part.parts);
    } else if constexpr (std::is_same_v<P, GetField>) {
      One(part.operand);
    } else if constexpr (std::is_same_v<P, Let>) {
      All(part.bindings, part.body);
    } else if constexpr (std::is_same_v<P, Subquery>) {
      All(part.operand, part.query);
    } else if constexpr (std::is_same_v<P, AggregateCall>) {
      All(part.arguments, part.order, part.filter, part.having);
    } else if constexpr (std::is_same_v<P, WindowCall>) {
      All(part.call, part.partition, part.order);
    } else if constexpr (std::is_same_v<P, Project>) {
      All(part.input, part.computed);
    } else if constexpr (std::is_same_v<P, Filter>) {
      All(part.input, part.condition);
    } else if constexpr (std::is_same_v<P, Join>) {
      All(part.left, part.right, part.condition);
    } else if constexpr (std::is_same_v<P, Unnest>) {
      All(part.input, part.array, part.condition);
    } else if constexpr (std::is_same_v<P, Aggregate>) {
      All(part.input, part.keys, part.calls);
    } else if constexpr (std::is_same_v<P, Window>) {
      All(part.input, part.calls);
    } else if constexpr (std::is_same_v<P, SetOperation>) {
      One(part.inputs);
    } else if constexpr (std::is_same_v<P, Sort>) {
      All(part.input, part.keys);
    } else if constexpr (std::is_same_v<P, Limit>) {
      One(part.input);
    } else if constexpr (std::is_same_v<P, Cte>) {
      All(part.query, part.step);
    } else if constexpr (std::is_same_v<P, With>) {
      All(part.ctes, part.body);
    } else {
      static_assert(std::is_same_v<P, Literal> || std::is_same_v<P, ColumnRef> ||
                    std::is_same_v<P, SingleRow> || std::is_same_v<P, Values> ||
                    std::is_same_v<P, TableScan> || std::is_same_v<P, CteRef>);
    }
  }

 private:
  On on_;
};

template <typename... Callbacks>
struct Overloaded : Callbacks... {
  using Callbacks::operator()...;
};

template <typename Parent>
void Visit(const Parent& parent, const Visitor& visitor) {
  Children children(Overloaded{[&](const ExprPtr& child) {
                                 if (visitor.expr) visitor.expr(child);
                               },
                               [&](const RelationPtr& child) {
                                 if (visitor.relation) visitor.relation(child);
                               }});
  std::visit([&](const auto& node) { children.One(node); }, parent.node);
}

template <typename Parent>
std::shared_ptr<const Parent> Map(const std::shared_ptr<const Parent>& parent,
                                  const Rewriter& rewriter) {
  Parent copy = *parent;
  bool changed = false;
  const auto replace = [&](auto& child, const auto& callback) {
    if (!callback) return;
    auto replacement = callback(child);
    changed |= replacement != child;
    child = std::move(replacement);
  };
  Children children(Overloaded{[&](ExprPtr& child) { replace(child, rewriter.expr); },
                               [&](RelationPtr& child) { replace(child, rewriter.relation); }});
  std::visit([&](auto& node) { children.One(node); }, copy.node);
  return changed ? std::make_shared<const Parent>(std::move(copy)) : parent;
}

Visitor Recursing(const Visitor& visitor) {
  return {[&visitor](const ExprPtr& child) { Walk(child, visitor); },
          [&visitor](const RelationPtr& child) { Walk(child, visitor); }};
}

bool SameLiteral(const Value& a, const Value& b) {
  if (Compare(a.cell(), b.cell()) != 0) return false;
  if (a.is_null()) return true;
  // These compare equal and yet print differently.
  if (a.type().Is(TypeKind::kFloat64)) {
    return std::signbit(a.cell().As<double>()) == std::signbit(b.cell().As<double>());
  }
  if (a.type().Is(TypeKind::kInterval)) {
    const Interval x = a.cell().As<Interval>();
    const Interval y = b.cell().As<Interval>();
    return x.months == y.months && x.days == y.days;
  }
  return true;
}

// Whether two nodes of one alternative agree in all but their children.
bool SameNode(const Expr& a, const Expr& b) {
  if (const auto* x = a.As<Literal>()) return SameLiteral(x->value, b.As<Literal>()->value);
  if (const auto* x = a.As<ColumnRef>()) return x->id == b.As<ColumnRef>()->id;
  if (const auto* x = a.As<Cast>()) return x->safe == b.As<Cast>()->safe;
  if (const auto* x = a.As<GetField>()) return x->index == b.As<GetField>()->index;
  if (const auto* x = a.As<Call>()) {
    const auto* y = b.As<Call>();
    return x->function == y->function && x->safe == y->safe && x->bound == y->bound &&
           (x->function->traits & kVolatile) == 0;
  }
  return a.As<MakeNested>() != nullptr || a.As<Let>() != nullptr;
}

using Renames = std::vector<std::pair<int, int>>;

bool Same(const Expr& a, const Expr& b, Renames& renames) {
  if (&a == &b) return true;
  if (a.node.index() != b.node.index() || a.type != b.type ||
      a.type.collated() != b.type.collated()) {
    return false;
  }
  if (const auto* ref = a.As<ColumnRef>()) {
    const std::pair ids(ref->id, b.As<ColumnRef>()->id);
    if (std::ranges::find(renames, ids) != renames.end()) return true;
  }
  if (!SameNode(a, b)) return false;
  std::vector<const Expr*> left;
  std::vector<const Expr*> right;
  ForEachChild(a, {.expr = [&](const ExprPtr& child) { left.push_back(child.get()); }});
  ForEachChild(b, {.expr = [&](const ExprPtr& child) { right.push_back(child.get()); }});
  if (left.size() != right.size()) return false;
  if (const auto* let = a.As<Let>()) {
    for (size_t i = 0; i < let->bindings.size(); ++i) {
      renames.emplace_back(let->bindings[i].column.id, b.As<Let>()->bindings[i].column.id);
    }
  }
  return std::ranges::equal(left, right,
                            [&](const Expr* x, const Expr* y) { return Same(*x, *y, renames); });
}

}  // namespace

ExprPtr MakeLiteral(const Value& value) { return MakeExpr(value.type(), Literal{value}); }
ExprPtr MakeRef(const ColumnDef& column) { return MakeExpr(column.type, ColumnRef{column.id}); }

RelationPtr ScanAll(const TablePtr& table, int& next_id) {
  std::vector<ColumnDef> columns;
  TableScan scan{table};
  for (const Field& field : table->schema) {
    scan.fields.push_back(columns.size());
    columns.push_back({next_id++, field.type});
  }
  return MakeRelation(std::move(columns), std::move(scan));
}

void ForEachChild(const Expr& expr, const Visitor& visitor) { Visit(expr, visitor); }
void ForEachChild(const Relation& relation, const Visitor& visitor) { Visit(relation, visitor); }

ExprPtr MapChildren(const ExprPtr& expr, const Rewriter& rewriter) {
  if (expr->As<Literal>() != nullptr || expr->As<ColumnRef>() != nullptr) return expr;
  return Map(expr, rewriter);
}

RelationPtr MapChildren(const RelationPtr& relation, const Rewriter& rewriter) {
  return Map(relation, rewriter);
}

void Walk(const ExprPtr& expr, const Visitor& visitor) {
  if (visitor.expr) visitor.expr(expr);
  ForEachChild(*expr, Recursing(visitor));
}

void Walk(const RelationPtr& relation, const Visitor& visitor) {
  if (visitor.relation) visitor.relation(relation);
  ForEachChild(*relation, Recursing(visitor));
}

bool IsCall(const Expr& expr, std::string_view name) {
  const auto* call = expr.As<Call>();
  return call != nullptr && EqualsIgnoreCase(call->function->name(), name);
}

bool IsVolatile(const ExprPtr& expr) {
  bool found = false;
  Walk(expr, {.expr = [&](const ExprPtr& part) {
         const auto* call = part->As<Call>();
         found |= call != nullptr && (call->function->traits & kVolatile) != 0;
       }});
  return found;
}

bool SameExpr(const Expr& a, const Expr& b) {
  Renames renames;
  return Same(a, b, renames);
}

}  // namespace tarn::sql
