// Calls, windows and orderings.
#include "sql/syntax/grammar.h"

namespace tarn::syntax {
namespace {

bool AtLambda(const Cursor& in) {
  return (in.AtName() && in.At("->", 1)) || (in.At("(") && in.At("->", in.AfterParentheses()));
}

ast::Lambda ParseLambda(Cursor& in) {
  ast::Lambda lambda;
  lambda.parameters =
      in.Accept("(") ? ParseListUntil(in, ")", ParseIdentifier) : std::vector{ParseIdentifier(in)};
  in.Expect("->");
  lambda.body = ParseExpr(in);
  return lambda;
}

ast::ExprPtr ParseArgumentValue(Cursor& in) {
  using enum ast::RelationArgument::Kind;
  const Token& first = in.Peek();
  if (AtLambda(in)) return MakeExpr(in, first, ParseLambda(in));
  if (in.AtName(1) && (in.At("TABLE") || in.At("MODEL") || in.At("CONNECTION"))) {
    in.Take();
    const auto kind = first.key == "TABLE" ? kTable : first.key == "MODEL" ? kModel : kConnection;
    return MakeExpr(in, first, ast::RelationArgument{kind, ParsePath(in)});
  }
  if (in.At("SELECT")) {
    in.Fail(in.here(),
            "Each function argument is an expression, not a query; to use a query as an "
            "expression, the query must be wrapped with additional parentheses to make it a "
            "scalar subquery expression");
  }
  return ParseExpr(in);
}

ast::Argument ParseArgument(Cursor& in) {
  ast::Argument argument;
  if (in.At("=>", 1)) {
    argument.name = ParseIdentifier(in);
    in.Take();
  }
  argument.value = ParseArgumentValue(in);
  return argument;
}

bool AtArgumentsEnd(const Cursor& in) {
  return in.At(")") || in.At("IGNORE") || in.At("RESPECT") || in.At("WHERE") || in.At("GROUP") ||
         in.At("HAVING") || in.At("ORDER") || in.At("LIMIT");
}

void ParseAggregateModifiers(Cursor& in, ast::Call& call) {
  if (in.Accept("IGNORE NULLS")) {
    call.nulls = ast::Call::Nulls::kIgnore;
  } else if (in.Accept("RESPECT NULLS")) {
    call.nulls = ast::Call::Nulls::kRespect;
  }
  call.where = ParseExprAfter(in, "WHERE");
  if (in.Accept("GROUP BY")) {
    call.group_by = ParseList(in, ParseExpr);
    call.having = ParseExprAfter(in, "HAVING");
  } else if (in.Accept("HAVING")) {
    call.having_max = in.Accept("MAX");
    if (!call.having_max && !in.Accept("MIN")) in.FailExpected("keyword MAX or keyword MIN");
    call.having_extreme = ParseExpr(in);
  }
  call.order_by = ParseOrderBy(in);
  call.limit = ParseExprAfter(in, "LIMIT");
}

ast::FrameBound ParseFrameBound(Cursor& in) {
  using enum ast::FrameBound::Kind;
  ast::FrameBound bound{.at = in.here()};
  if (in.Accept("CURRENT ROW")) return bound;
  if (!in.Accept("UNBOUNDED")) bound.offset = ParseExpr(in);
  if (in.Accept("PRECEDING")) {
    bound.kind = bound.offset ? kPreceding : kUnboundedPreceding;
  } else if (in.Accept("FOLLOWING")) {
    bound.kind = bound.offset ? kFollowing : kUnboundedFollowing;
  } else {
    in.FailExpected("keyword FOLLOWING or keyword PRECEDING");
  }
  return bound;
}

ast::Frame ParseFrame(Cursor& in) {
  ast::Frame frame{.at = in.here(), .range = in.Take().key == "RANGE"};
  const bool between = in.Accept("BETWEEN");
  frame.start = ParseFrameBound(in);
  frame.end.at = frame.at;
  if (between) {
    in.Expect("AND");
    frame.end = ParseFrameBound(in);
  }
  return frame;
}

}  // namespace

ast::Call ParseCall(Cursor& in, ast::Call call) {
  in.Expect("(");
  call.distinct = in.Accept("DISTINCT");
  call.star = in.Accept("*");
  if (!call.star && !AtArgumentsEnd(in)) {
    do call.arguments.push_back(ParseArgument(in));
    while (in.Accept(","));
  }
  if (!in.At(")")) ParseAggregateModifiers(in, call);
  in.Expect(")");
  if (in.Accept("OVER")) call.over = std::make_shared<ast::Window>(ParseWindow(in));
  return call;
}

std::vector<ast::Argument> ParseArguments(Cursor& in) {
  in.Expect("(");
  return ParseListUntil(in, ")", ParseArgument);
}

ast::Window ParseWindow(Cursor& in) {
  ast::Window window{.at = in.here()};
  const bool parenthesized = in.Accept("(");
  if (!parenthesized || in.AtName()) window.base = ParseIdentifier(in);
  if (!parenthesized) return window;
  window.partition_by = ParsePartitionBy(in);
  window.order_by = ParseOrderBy(in);
  if (in.At("ROWS") || in.At("RANGE")) window.frame = ParseFrame(in);
  in.Expect(")");
  return window;
}

ast::OrderItem ParseOrdering(Cursor& in, ast::ExprPtr expr) {
  ast::OrderItem item{.expr = std::move(expr)};
  if (in.Accept("COLLATE")) item.collation = ParsePostfixExpr(in);
  item.descending = !in.Accept("ASC") && in.Accept("DESC");
  if (in.Accept("NULLS FIRST")) {
    item.nulls = ast::OrderItem::Nulls::kFirst;
  } else if (in.Accept("NULLS LAST")) {
    item.nulls = ast::OrderItem::Nulls::kLast;
  }
  return item;
}

ast::OrderItem ParseOrderItem(Cursor& in) { return ParseOrdering(in, ParseExpr(in)); }

std::vector<ast::OrderItem> ParseOrderBy(Cursor& in) {
  if (!in.Accept("ORDER")) return {};
  in.Expect("BY");
  return ParseList(in, ParseOrderItem);
}

std::vector<ast::ExprPtr> ParsePartitionBy(Cursor& in) {
  if (!in.Accept("PARTITION")) return {};
  in.Expect("BY");
  return ParseList(in, ParseExpr);
}

}  // namespace tarn::syntax
