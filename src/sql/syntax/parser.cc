#include "sql/syntax/parser.h"

#include "sql/syntax/statement_grammar.h"

namespace tarn {
namespace {

using syntax::Cursor;

template <typename Tree>
Result<Tree> ParseWhole(std::string_view sql, Tree (*rule)(Cursor&)) {
  TARN_TRY(syntax::Tokens tokens, syntax::Tokenize(sql));
  Cursor in(sql, std::move(tokens));
  Tree tree = rule(in);
  if (!in.At(syntax::Token::Kind::kEnd)) in.FailExpected("end of input");
  if (!in.status().ok()) return in.status();
  return tree;
}

}  // namespace

Result<ast::Script> ParseScript(std::string_view sql) {
  return ParseWhole<ast::Script>(sql, [](Cursor& in) {
    ast::Script script{syntax::ParseStatements(in)};
    if (script.statements.empty()) in.FailUnexpected();
    return script;
  });
}

Result<ast::QueryPtr> ParseQuery(std::string_view sql) {
  return ParseWhole<ast::QueryPtr>(sql, [](Cursor& in) {
    ast::QueryPtr query = syntax::ParseQueryExpr(in);
    in.Accept(";");
    return query;
  });
}

Result<ast::ExprPtr> ParseExpression(std::string_view sql) {
  return ParseWhole(sql, syntax::ParseExpr);
}

Result<ast::TypePtr> ParseType(std::string_view sql) {
  return ParseWhole(sql, syntax::ParseTypeName);
}

}  // namespace tarn
