// The rules that the parser's files share. Even after a failure, none returns a null pointer.
#pragma once

#include <string>
#include <vector>

#include "sql/syntax/ast_query.h"
#include "sql/syntax/cursor.h"

namespace tarn::syntax {

// ---- parse_names.cc: names, literals, types and options

ast::Identifier ParseIdentifier(Cursor& in);
// `[[AS] name]`.
ast::Identifier ParseAlias(Cursor& in);
// Identifiers and dots.
ast::Path ParseDottedPath(Cursor& in);
// Also takes dashes, a wildcard and a colon without backticks.
ast::Path ParsePath(Cursor& in);
// A string or bytes literal, which may be written in several pieces.
std::string ParseQuoted(Cursor& in, Token::Kind kind = Token::Kind::kString);
ast::TypePtr ParseTypeName(Cursor& in);
// A type whose parts may have NOT NULL and OPTIONS. Its own are left to the caller.
ast::Type ParseColumnType(Cursor& in);
// `<name type, ...>`, as a STRUCT.
ast::TypePtr ParseTableColumns(Cursor& in);
// `(name = value, ...)`.
std::vector<ast::Option> ParseOptionList(Cursor& in);
// `[OPTIONS(...)]`.
std::vector<ast::Option> ParseOptions(Cursor& in);

// ---- parse_expression.cc

ast::ExprPtr ParseExpr(Cursor& in);
// An expression with no comparison or logical operator outside parentheses.
ast::ExprPtr ParseArithmeticExpr(Cursor& in);
// An operand with its fields and subscripts, but no operator.
ast::ExprPtr ParsePostfixExpr(Cursor& in);
// `[words expr]`; null if `words` are not there.
ast::ExprPtr ParseExprAfter(Cursor& in, std::string_view words);
// `expr [[AS] alias]`.
ast::AliasedExpr ParseAliasedExpr(Cursor& in);
// `expr [AS alias]`.
ast::AliasedExpr ParseExprWithAs(Cursor& in);
// `expr [AS] alias`.
ast::AliasedExpr ParseExprWithAlias(Cursor& in);
// `name AS expr`.
ast::AliasedExpr ParseDefinition(Cursor& in);
// A node that runs from `first` to the last token taken.
ast::ExprPtr MakeExpr(const Cursor& in, const Token& first, ast::Expr::Node&& node);

// ---- parse_call.cc: calls, windows and orderings

// From the opening parenthesis. `call` has its name and any chained argument.
ast::Call ParseCall(Cursor& in, ast::Call call);
// `(argument, ...)`.
std::vector<ast::Argument> ParseArguments(Cursor& in);
ast::Window ParseWindow(Cursor& in);
// What may follow `expr` in ORDER BY.
ast::OrderItem ParseOrdering(Cursor& in, ast::ExprPtr expr);
ast::OrderItem ParseOrderItem(Cursor& in);
// `[ORDER BY item, ...]` and `[PARTITION BY expr, ...]`.
std::vector<ast::OrderItem> ParseOrderBy(Cursor& in);
std::vector<ast::ExprPtr> ParsePartitionBy(Cursor& in);

// ---- parse_query.cc

// True if a query, rather than an expression or a join, starts `ahead` tokens on.
bool AtQuery(const Cursor& in, size_t ahead = 0);
bool AtSetOperator(const Cursor& in, size_t ahead = 0);
ast::QueryPtr ParseQueryExpr(Cursor& in);

// ---- parse_from.cc

ast::FromPtr ParseFrom(Cursor& in);
// One item, without joins.
ast::FromPtr ParseFromItem(Cursor& in);
// `path [FOR SYSTEM_TIME AS OF expr]`.
ast::TableName ParseTableName(Cursor& in);
bool AtJoin(const Cursor& in);
// A join's keywords, right side and condition.
ast::Join ParseJoin(Cursor& in);
bool AtTableOperator(const Cursor& in);
ast::TableOperator ParseTableOperator(Cursor& in);

// ---- parse_dml.cc

bool AtDml(const Cursor& in);
ast::Dml ParseDml(Cursor& in);

}  // namespace tarn::syntax
