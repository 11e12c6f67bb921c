// INSERT, UPDATE, DELETE, MERGE and TRUNCATE.
#include "sql/syntax/grammar.h"

namespace tarn::syntax {
namespace {

ast::ExprPtr ParseExprOrDefault(Cursor& in) {
  const Token& first = in.Peek();
  return in.Accept("DEFAULT") ? MakeExpr(in, first, ast::Default()) : ParseExpr(in);
}

ast::ValuesRow ParseValuesRow(Cursor& in) {
  return {in.here(), ParseParenthesizedList(in, ParseExprOrDefault)};
}

std::vector<ast::Identifier> ParseInsertColumns(Cursor& in) {
  if (!in.At("(") || !in.AtName(1)) return {};
  return ParseParenthesizedList(in, ParseIdentifier);
}

ast::Assignment ParseAssignment(Cursor& in) {
  if (!in.AtName()) in.FailUnexpected();
  ast::ExprPtr target = ParsePostfixExpr(in);
  in.Expect("=");
  return {std::move(target), ParseExprOrDefault(in)};
}

std::vector<ast::Assignment> ParseSetClause(Cursor& in) {
  in.Expect("SET");
  return ParseList(in, ParseAssignment);
}

ast::Insert ParseInsert(Cursor& in) {
  in.Accept("INTO");
  ast::Insert insert{.table = ParsePath(in), .columns = ParseInsertColumns(in)};
  if (in.Accept("VALUES")) {
    insert.rows = ParseList(in, ParseValuesRow);
  } else {
    insert.query = ParseQueryExpr(in);
  }
  return insert;
}

ast::Update ParseUpdate(Cursor& in) {
  ast::Update update{ParsePath(in), ParseAlias(in), ParseSetClause(in)};
  if (in.Accept("FROM")) update.from = ParseFrom(in);
  update.where = ParseExprAfter(in, "WHERE");
  return update;
}

ast::Delete ParseDelete(Cursor& in) {
  in.Accept("FROM");
  return {ParsePath(in), ParseAlias(in), ParseExprAfter(in, "WHERE")};
}

ast::MergeClause::When ParseMergeCase(Cursor& in) {
  using enum ast::MergeClause::When;
  in.Expect("WHEN");
  if (in.Accept("MATCHED")) return kMatched;
  in.Expect("NOT MATCHED");
  if (in.Accept("BY SOURCE")) return kNotMatchedBySource;
  in.Accept("BY TARGET");
  return kNotMatchedByTarget;
}

ast::MergeClause ParseMergeClause(Cursor& in) {
  ast::MergeClause clause{in.here(), ParseMergeCase(in), ParseExprAfter(in, "AND")};
  in.Expect("THEN");
  if (in.Accept("UPDATE")) {
    clause.action = ast::MergeClause::Action::kUpdate;
    clause.assignments = ParseSetClause(in);
  } else if (in.Accept("INSERT")) {
    clause.action = ast::MergeClause::Action::kInsert;
    clause.columns = ParseInsertColumns(in);
    if (!in.Accept("ROW")) {
      in.Expect("VALUES");
      clause.row = ParseValuesRow(in);
    }
  } else if (!in.Accept("DELETE")) {
    in.FailExpected("keyword DELETE or keyword INSERT or keyword UPDATE");
  }
  return clause;
}

ast::Merge ParseMerge(Cursor& in) {
  in.Accept("INTO");
  ast::Merge merge{ParsePath(in), ParseAlias(in)};
  in.Expect("USING");
  merge.source = ParseFromItem(in);
  in.Expect("ON");
  merge.on = ParseExpr(in);
  do merge.clauses.push_back(ParseMergeClause(in));
  while (in.At("WHEN"));
  return merge;
}

}  // namespace

bool AtDml(const Cursor& in) {
  return in.At("INSERT") || in.At("UPDATE") || in.At("DELETE") || in.At("MERGE") ||
         in.At("TRUNCATE");
}

ast::Dml ParseDml(Cursor& in) {
  const SourceLocation at = in.here();
  if (in.Accept("INSERT")) return {at, ParseInsert(in)};
  if (in.Accept("UPDATE")) return {at, ParseUpdate(in)};
  if (in.Accept("DELETE")) return {at, ParseDelete(in)};
  if (in.Accept("MERGE")) return {at, ParseMerge(in)};
  in.Expect("TRUNCATE TABLE");
  return {at, ast::Truncate{ParsePath(in), ParseExprAfter(in, "WHERE")}};
}

}  // namespace tarn::syntax
