// Building, visiting and rewriting the typed tree.
#pragma once

#include <functional>

#include "sql/tree.h"

namespace tarn::sql {

template <typename Node>
ExprPtr MakeExpr(Type type, Node node) {
  return std::make_shared<const Expr>(std::move(type), std::move(node));
}

template <typename Node>
RelationPtr MakeRelation(std::vector<ColumnDef> columns, Node node) {
  return std::make_shared<const Relation>(std::move(columns), std::move(node));
}

// The analyzer numbers columns below this. Whoever adds to a finished tree counts up from it.
inline constexpr int kFirstPlanColumnId = 1 << 24;

ExprPtr MakeLiteral(const Value& value);
ExprPtr MakeRef(const ColumnDef& column);
// A scan of every column of the table's schema, with ids counted from `next_id`.
RelationPtr ScanAll(const TablePtr& table, int& next_id);

// Callbacks for the direct children of a node: its own expressions, and its input relations or a
// subquery's query. Recursion is the caller's.
struct Visitor {
  std::function<void(const ExprPtr&)> expr;
  std::function<void(const RelationPtr&)> relation;
};
void ForEachChild(const Expr& expr, const Visitor& visitor);
void ForEachChild(const Relation& relation, const Visitor& visitor);

// As Visitor, giving each child's replacement.
struct Rewriter {
  std::function<ExprPtr(const ExprPtr&)> expr;
  std::function<RelationPtr(const RelationPtr&)> relation;
};
// The node with its children replaced; the same pointer if none changed.
ExprPtr MapChildren(const ExprPtr& expr, const Rewriter& rewriter);
RelationPtr MapChildren(const RelationPtr& relation, const Rewriter& rewriter);

// Calls `visitor` on the node and on all below it, parents first. Either callback may be empty.
void Walk(const ExprPtr& expr, const Visitor& visitor);
void Walk(const RelationPtr& relation, const Visitor& visitor);

// True if `expr` is a Call of the function called `name`.
bool IsCall(const Expr& expr, std::string_view name);
// True if anything in `expr` is kVolatile.
bool IsVolatile(const ExprPtr& expr);
// True if the two are the same computation on the same columns. Subqueries only equal themselves.
bool SameExpr(const Expr& a, const Expr& b);

// The value of an expression made of literals, casts, constructors and kernels, without the
// engine. Nothing if it holds a column, a subquery, a volatile call or a call with no kernel;
// `lookup`, if given, may supply a column's value. An error is the one that running it would raise.
Result<std::optional<Value>> Fold(const Expr& expr,
                                  const std::function<std::optional<Value>(int id)>& lookup = {});

}  // namespace tarn::sql
