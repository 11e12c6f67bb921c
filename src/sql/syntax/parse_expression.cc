// Operators, by precedence climbing, and their operands.
#include <algorithm>

#include "sql/syntax/grammar.h"

namespace tarn::syntax {
namespace {

using ast::ExprPtr;
using Kind = Token::Kind;
using Node = ast::Expr::Node;
using Op = ast::Binary::Op;

// From the loosest to the tightest.
enum Precedence : uint8_t {
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kAdditive,
  kMultiplicative,
  kUnary,
};

struct BinaryOperator {
  std::string_view words;
  Op op;
  Precedence precedence;
};

constexpr BinaryOperator kBinaryOperators[] = {
    {"=", Op::kEqual, kComparison},      {"+", Op::kAdd, kAdditive},
    {"-", Op::kSubtract, kAdditive},     {"*", Op::kMultiply, kMultiplicative},
    {"/", Op::kDivide, kMultiplicative}, {"||", Op::kConcat, kMultiplicative},
    {"> >", Op::kShiftRight, kShift},    {"<<", Op::kShiftLeft, kShift},
    {"<", Op::kLess, kComparison},       {"<=", Op::kLessOrEqual, kComparison},
    {">", Op::kGreater, kComparison},    {">=", Op::kGreaterOrEqual, kComparison},
    {"!=", Op::kNotEqual, kComparison},  {"<>", Op::kNotEqual, kComparison},
    {"&", Op::kBitAnd, kBitAnd},         {"^", Op::kBitXor, kBitXor},
    {"|", Op::kBitOr, kBitOr},
};

constexpr std::string_view kLiteralTypes[] = {"DATE",       "DATETIME", "TIME",
                                              "TIMESTAMP",  "JSON",     "NUMERIC",
                                              "BIGNUMERIC", "DECIMAL",  "BIGDECIMAL"};
constexpr std::string_view kKeywordFunctions[] = {"IF",    "GROUPING", "LEFT",
                                                  "RIGHT", "COLLATE",  "RANGE"};

ExprPtr ParseOperators(Cursor& in, Precedence loosest);

// ---- Operands

Node ParseNumber(Cursor& in, std::string sign) {
  const Token& token = in.Take();
  if (in.Touches() && in.At(Kind::kWord)) {
    in.Fail(in.here(), "Missing whitespace between literal and alias");
  }
  return ast::Literal{
      token.kind == Kind::kInteger ? ast::Literal::Kind::kInteger : ast::Literal::Kind::kFloat,
      std::move(sign.append(in.TextOf(token)))};
}

Node ParseTypedLiteral(Cursor& in) {
  ast::TypePtr type = ParseTypeName(in);
  return ast::TypedLiteral{std::move(type), ParseQuoted(in)};
}

Node ParseCase(Cursor& in) {
  ast::Case node;
  if (!in.At("WHEN")) node.operand = ParseExpr(in);
  do {
    in.Expect("WHEN");
    ExprPtr condition = ParseExpr(in);
    in.Expect("THEN");
    node.whens.push_back({std::move(condition), ParseExpr(in)});
  } while (in.At("WHEN"));
  node.otherwise = ParseExprAfter(in, "ELSE");
  in.Expect("END");
  return node;
}

Node ParseCast(Cursor& in) {
  ast::Cast node{.safe = in.Take().key == "SAFE_CAST"};
  in.Expect("(");
  node.operand = ParseExpr(in);
  in.Expect("AS");
  node.type = ParseTypeName(in);
  node.format = ParseExprAfter(in, "FORMAT");
  if (node.format) node.time_zone = ParseExprAfter(in, "AT TIME ZONE");
  in.Expect(")");
  return node;
}

Node ParseExtract(Cursor& in) {
  in.Expect("(");
  ast::Extract node{.part = ParseExpr(in)};
  in.Expect("FROM");
  node.operand = ParseExpr(in);
  node.time_zone = ParseExprAfter(in, "AT TIME ZONE");
  in.Expect(")");
  return node;
}

Node ParseInterval(Cursor& in) {
  ast::Interval node{.value = ParseExpr(in), .part = ParseIdentifier(in)};
  if (in.Accept("TO")) node.last_part = ParseIdentifier(in);
  return node;
}

Node ParseSubquery(Cursor& in, ast::Subquery::Kind kind) {
  return ast::Subquery{kind, ParseParenthesized(in, ParseQueryExpr)};
}

Node ParseArray(Cursor& in) {
  ast::ArrayConstructor node;
  if (in.At("ARRAY <")) {
    node.element_type = ParseTypeName(in)->element;
  } else if (in.Accept("ARRAY") && in.At("(")) {
    return ParseSubquery(in, ast::Subquery::Kind::kArray);
  }
  in.Expect("[");
  node.elements = ParseListUntil(in, "]", ParseExpr);
  return node;
}

Node ParseStruct(Cursor& in) {
  ast::StructConstructor node;
  if (!in.Accept("STRUCT (")) {
    node.type = ParseTypeName(in);
    in.Expect("(");
  }
  node.fields = ParseListUntil(in, ")", ParseExprWithAs);
  return node;
}

Node ParseWithExpression(Cursor& in) {
  ast::WithExpression node;
  do {
    node.variables.push_back(ParseDefinition(in));
    in.Expect(",");
  } while (in.AtName() && in.At("AS", 1));
  node.body = ParseExpr(in);
  in.Expect(")");
  return node;
}

ast::Path TakeKeywordAsPath(Cursor& in) {
  const Token& token = in.Take();
  return {token.at, {std::string(in.TextOf(token))}};
}

Node ParseNameOrCall(Cursor& in) {
  if (in.At(Kind::kString, 1) && std::ranges::count(kLiteralTypes, in.Peek().key) > 0) {
    return ParseTypedLiteral(in);
  }
  if (in.At("SAFE_CAST (")) return ParseCast(in);
  size_t after = 1;
  while (in.At(".", after) && in.AtName(after + 1)) after += 2;
  if (in.At("(", after)) return ParseCall(in, {.function = ParseDottedPath(in)});
  const Token& token = in.Take();
  return ast::Name{std::string(in.TextOf(token)), token.kind == Kind::kQuotedName};
}

Node ParseKeywordOperand(Cursor& in) {
  if (in.Accept("NULL")) return ast::Literal();
  if (in.At("TRUE") || in.At("FALSE")) {
    return ast::Literal{ast::Literal::Kind::kBool, ToLower(in.Take().key)};
  }
  if (in.Accept("CASE")) return ParseCase(in);
  if (in.At("CAST")) return ParseCast(in);
  if (in.Accept("EXTRACT")) return ParseExtract(in);
  if (in.Accept("INTERVAL")) return ParseInterval(in);
  if (in.At("ARRAY")) return ParseArray(in);
  if (in.At("STRUCT")) return ParseStruct(in);
  if (in.Accept("EXISTS")) return ParseSubquery(in, ast::Subquery::Kind::kExists);
  if (in.Accept("WITH (")) return ParseWithExpression(in);
  if (in.At("RANGE <")) return ParseTypedLiteral(in);
  if (in.At("(", 1) && std::ranges::count(kKeywordFunctions, in.Peek().key) > 0) {
    return ParseCall(in, {.function = TakeKeywordAsPath(in)});
  }
  in.FailUnexpected();
  return {};
}

Node ParseSymbolOperand(Cursor& in) {
  if (in.At("[")) return ParseArray(in);
  if (in.Accept("?")) return ast::Parameter{.position = in.NextParameterPosition()};
  if (in.Accept("@")) return ast::Parameter{.name = ParseIdentifier(in).name};
  if (in.Accept("@@")) return ast::SystemVariable{ParseIdentifier(in).name};
  in.FailUnexpected();
  return {};
}

Node ParseOperandNode(Cursor& in) {
  switch (in.Peek().kind) {
    case Kind::kWord:
    case Kind::kQuotedName:
      return ParseNameOrCall(in);
    case Kind::kInteger:
    case Kind::kFloat:
      return ParseNumber(in, "");
    case Kind::kString:
      return ast::Literal{ast::Literal::Kind::kString, ParseQuoted(in)};
    case Kind::kBytes:
      return ast::Literal{ast::Literal::Kind::kBytes, ParseQuoted(in, Kind::kBytes)};
    case Kind::kKeyword:
      return ParseKeywordOperand(in);
    default:
      return ParseSymbolOperand(in);
  }
}

ExprPtr ParseTupleRest(Cursor& in, const Token& first, ExprPtr head) {
  ast::StructConstructor tuple{.is_tuple = true};
  tuple.fields.push_back({std::move(head)});
  while (in.Accept(",")) tuple.fields.push_back({ParseExpr(in)});
  in.Expect(")");
  return MakeExpr(in, first, std::move(tuple));
}

ExprPtr ParseOperand(Cursor& in) {
  const Token& first = in.Peek();
  if (!in.At("(")) return MakeExpr(in, first, ParseOperandNode(in));
  if (AtQuery(in, 1)) return MakeExpr(in, first, ParseSubquery(in, ast::Subquery::Kind::kScalar));
  in.Take();
  ExprPtr inner = ParseExpr(in);
  if (in.At(",")) return ParseTupleRest(in, first, std::move(inner));
  in.Expect(")");
  // MakeExpr made it mutable, and nothing else refers to it yet.
  auto& expr = const_cast<ast::Expr&>(*inner);
  expr.parenthesized = true;
  expr.span = in.SpanFrom(first);
  return inner;
}

// ---- Fields, subscripts and chained calls

Node ParseSubscript(Cursor& in, ExprPtr operand) {
  using enum ast::Subscript::Kind;
  constexpr std::pair<std::string_view, ast::Subscript::Kind> kWrappers[] = {
      {"OFFSET (", kOffset},
      {"SAFE_OFFSET (", kSafeOffset},
      {"ORDINAL (", kOrdinal},
      {"SAFE_ORDINAL (", kSafeOrdinal}};
  ast::Subscript node{.operand = std::move(operand)};
  for (const auto& [words, kind] : kWrappers) {
    if (node.kind == kPlain && in.Accept(words)) node.kind = kind;
  }
  node.index = ParseExpr(in);
  in.Expect(node.kind == kPlain ? "]" : ") ]");
  return node;
}

Node ParseAfterDot(Cursor& in, ExprPtr operand) {
  if (!in.At("(") && !in.At("(", 1)) {
    return ast::FieldAccess{std::move(operand), ParseIdentifier(in)};
  }
  ast::Call call{.chained = true};
  call.function = in.At("(") ? ParseParenthesized(in, ParseDottedPath) : ParseDottedPath(in);
  call.arguments.push_back({.value = std::move(operand)});
  return ParseCall(in, std::move(call));
}

ExprPtr ParsePostfix(Cursor& in, Cursor::Level& level) {
  const Token& first = in.Peek();
  ExprPtr expr = ParseOperand(in);
  while (in.At("[") || (in.At(".") && !in.At("*", 1))) {
    const bool subscript = in.Take().key == "[";
    expr = MakeExpr(
        in, first,
        subscript ? ParseSubscript(in, std::move(expr)) : ParseAfterDot(in, std::move(expr)));
    level.Grow();
  }
  return expr;
}

// ---- Operators

bool AtPrefixOperator(const Cursor& in, Precedence loosest) {
  return in.At("-") || in.At("+") || in.At("~") || (loosest <= kNot && in.At("NOT"));
}

Node ParsePrefixOperator(Cursor& in) {
  using enum ast::Unary::Op;
  const std::string_view key = in.Take().key;
  if (key == "NOT") return ast::Unary{ast::Unary::Op::kNot, ParseOperators(in, Precedence::kNot)};
  if (key == "-" && (in.At(Kind::kInteger) || in.At(Kind::kFloat))) return ParseNumber(in, "-");
  return ast::Unary{key == "-" ? kMinus : key == "+" ? kPlus : kBitNot, ParseOperators(in, kUnary)};
}

Node ParseIs(Cursor& in, ExprPtr operand) {
  using Test = ast::Is::Test;
  const bool negated = in.Accept("NOT");
  if (in.Accept("DISTINCT")) {
    in.Expect("FROM");
    return ast::Binary{negated ? Op::kIsNotDistinctFrom : Op::kIsDistinctFrom, std::move(operand),
                       ParseOperators(in, kBitOr)};
  }
  Test test = Test::kNull;
  if (in.Accept("TRUE")) {
    test = Test::kTrue;
  } else if (in.Accept("FALSE")) {
    test = Test::kFalse;
  } else if (in.Accept("UNKNOWN")) {
    test = Test::kUnknown;
  } else if (!in.Accept("NULL")) {
    in.FailExpected("keyword FALSE or keyword NULL or keyword TRUE or keyword UNKNOWN");
  }
  return ast::Is{std::move(operand), negated, test};
}

Node ParseQuantified(Cursor& in, ast::Quantified::Op op, ExprPtr operand, bool negated) {
  ast::Quantified node{.op = op, .operand = std::move(operand), .negated = negated};
  if (in.Accept("UNNEST")) {
    node.array = ParseParenthesized(in, ParseExpr);
  } else if (!in.At("(")) {
    in.FailExpected("\"(\" or keyword UNNEST");
  } else if (AtQuery(in, 1)) {
    node.query = ParseParenthesized(in, ParseQueryExpr);
  } else {
    node.list = ParseParenthesizedList(in, ParseExpr);
  }
  return node;
}

bool AtWordComparison(const Cursor& in) {
  const size_t ahead = in.At("NOT") ? 1 : 0;
  return in.At("IS") || in.At("IN", ahead) || in.At("LIKE", ahead) || in.At("BETWEEN", ahead);
}

Node ParseWordComparison(Cursor& in, ExprPtr left) {
  using enum ast::Quantified::Op;
  if (in.Accept("IS")) return ParseIs(in, std::move(left));
  const bool negated = in.Accept("NOT");
  if (in.Accept("IN")) return ParseQuantified(in, kIn, std::move(left), negated);
  if (in.Accept("LIKE ALL")) return ParseQuantified(in, kLikeAll, std::move(left), negated);
  if (in.Accept("LIKE ANY") || in.Accept("LIKE SOME")) {
    return ParseQuantified(in, kLikeAny, std::move(left), negated);
  }
  if (in.Accept("LIKE")) {
    return ast::Binary{negated ? Op::kNotLike : Op::kLike, std::move(left),
                       ParseOperators(in, kBitOr)};
  }
  in.Expect("BETWEEN");
  ExprPtr low = ParseOperators(in, kBitOr);
  in.Expect("AND");
  return ast::Between{std::move(left), negated, std::move(low), ParseOperators(in, kBitOr)};
}

Node ParseLogical(Cursor& in, ExprPtr left) {
  ast::Logical node{.is_and = in.At("AND")};
  node.operands.push_back(std::move(left));
  while (in.Accept(node.is_and ? "AND" : "OR")) {
    node.operands.push_back(ParseOperators(in, node.is_and ? kNot : kAnd));
  }
  return node;
}

const BinaryOperator* FindBinaryOperator(const Cursor& in) {
  if (!in.At(Kind::kSymbol)) return nullptr;
  for (const BinaryOperator& candidate : kBinaryOperators) {
    if (in.At(candidate.words) && (candidate.op != Op::kShiftRight || in.Touches(1))) {
      return &candidate;
    }
  }
  return nullptr;
}

std::optional<Precedence> NextPrecedence(const Cursor& in) {
  if (const BinaryOperator* binary = FindBinaryOperator(in)) return binary->precedence;
  if (!in.At(Kind::kKeyword)) return std::nullopt;
  if (in.At("AND")) return kAnd;
  if (in.At("OR")) return kOr;
  if (AtWordComparison(in)) return kComparison;
  return std::nullopt;
}

Node ParseInfixOperator(Cursor& in, ExprPtr left, Precedence precedence) {
  if (precedence <= kAnd) return ParseLogical(in, std::move(left));
  const BinaryOperator* binary = FindBinaryOperator(in);
  if (binary == nullptr) return ParseWordComparison(in, std::move(left));
  in.Expect(binary->words);
  return ast::Binary{binary->op, std::move(left),
                     ParseOperators(in, static_cast<Precedence>(precedence + 1))};
}

// An expression with no operator looser than `loosest`.
ExprPtr ParseOperators(Cursor& in, Precedence loosest) {
  Cursor::Level level(in);
  const Token& first = in.Peek();
  ExprPtr left = AtPrefixOperator(in, loosest) ? MakeExpr(in, first, ParsePrefixOperator(in))
                                               : ParsePostfix(in, level);
  Precedence previous = kUnary;
  for (auto next = NextPrecedence(in); next && *next >= loosest; next = NextPrecedence(in)) {
    if (previous == kComparison && *next >= kComparison) {
      in.Fail(in.here(), "Expression to the left of comparison must be parenthesized");
      break;
    }
    level.Grow();
    left = MakeExpr(in, first, ParseInfixOperator(in, std::move(left), *next));
    previous = *next;
  }
  return left;
}

}  // namespace

ExprPtr MakeExpr(const Cursor& in, const Token& first, Node&& node) {
  return std::make_shared<ast::Expr>(first.at, in.SpanFrom(first), false, std::move(node));
}

ExprPtr ParseExpr(Cursor& in) { return ParseOperators(in, kOr); }

ExprPtr ParseArithmeticExpr(Cursor& in) { return ParseOperators(in, kBitOr); }

ExprPtr ParsePostfixExpr(Cursor& in) {
  Cursor::Level level(in);
  return ParsePostfix(in, level);
}

ExprPtr ParseExprAfter(Cursor& in, std::string_view words) {
  return in.Accept(words) ? ParseExpr(in) : nullptr;
}

ast::AliasedExpr ParseAliasedExpr(Cursor& in) { return {ParseExpr(in), ParseAlias(in)}; }

ast::AliasedExpr ParseExprWithAs(Cursor& in) {
  return {ParseExpr(in), in.At("AS") ? ParseAlias(in) : ast::Identifier()};
}

ast::AliasedExpr ParseExprWithAlias(Cursor& in) {
  ast::ExprPtr expr = ParseExpr(in);
  in.Accept("AS");
  return {std::move(expr), ParseIdentifier(in)};
}

ast::AliasedExpr ParseDefinition(Cursor& in) {
  ast::Identifier name = ParseIdentifier(in);
  in.Expect("AS");
  return {ParseExpr(in), std::move(name)};
}

}  // namespace tarn::syntax
