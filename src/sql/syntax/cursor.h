// The parser's place among the tokens, and its first error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/syntax/ast.h"
#include "sql/syntax/lexer.h"

namespace tarn::syntax {

// A failure is remembered and moves the cursor to the end, where nothing matches. So rules need
// not check for one: they run out, and what they built is discarded. The parser never backtracks.
//
// `words` are keys separated by single spaces, as in "GROUP BY" or "NOT IN (".
class Cursor {
 public:
  Cursor(std::string_view sql, Tokens tokens) : sql_(sql), tokens_(std::move(tokens)) {}

  const Token& Peek(size_t ahead = 0) const {
    return next_ + ahead < tokens_.list.size() ? tokens_.list[next_ + ahead] : tokens_.list.back();
  }
  SourceLocation here() const { return Peek().at; }
  bool At(Token::Kind kind, size_t ahead = 0) const { return Peek(ahead).kind == kind; }
  bool At(std::string_view words, size_t ahead = 0) const { return Match(words, ahead) > 0; }
  bool AtName(size_t ahead = 0) const;
  // True at a semicolon or the end of the text.
  bool AtStatementEnd(size_t ahead = 0) const;
  // True if no space separates the token from the one before it.
  bool Touches(size_t ahead = 0) const;
  // How far ahead the token is that follows the parentheses which open at `ahead`.
  size_t AfterParentheses(size_t ahead = 0) const { return Peek(ahead).link + 1 - next_; }

  const Token& Take();
  bool Accept(std::string_view words);
  void Expect(std::string_view words);

  // As written or, for a quoted token, its value.
  std::string_view TextOf(const Token& token) const;
  // From `first` to the last token taken.
  ast::Span SpanFrom(const Token& first) const;
  int NextParameterPosition() { return parameters_++; }

  // Each of these is a "Syntax error: ...".
  void Fail(SourceLocation at, std::string_view what);
  void FailExpected(std::string_view what);
  void FailUnexpected();
  // Fails as `notImplemented`, at syntax of BigQuery's that the tree has no place for.
  void Refuse(std::string_view what) { Stop(Locate(NotImplemented(what), here())); }
  const Status& status() const { return status_; }

  // Bounds both the parser's recursion and the height of the tree. Hold one in each rule that can
  // contain itself.
  class Level {
   public:
    explicit Level(Cursor& cursor);
    ~Level();
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

    // Call it when all that this level has parsed becomes the child of a new node.
    void Grow();

   private:
    Cursor& cursor_;
    int outer_height_;
  };

 private:
  // The number of tokens that `words` takes up, or 0 if they are not there.
  size_t Match(std::string_view words, size_t ahead) const {
    const std::string_view key = Peek(ahead).key;
    return key.empty() || key[0] != words[0] ? 0 : MatchAll(words, ahead);
  }
  size_t MatchAll(std::string_view words, size_t ahead) const;
  std::string DescribeNext() const;
  void Stop(Error error);

  std::string_view sql_;
  Tokens tokens_;
  size_t next_ = 0;
  int parameters_ = 0;
  int depth_ = 0;   // the open levels
  int height_ = 0;  // of what the innermost has parsed so far
  Status status_;
};

// One or more of what `rule` parses, separated by commas.
template <typename Rule>
auto ParseList(Cursor& in, Rule rule) {
  std::vector<decltype(rule(in))> items;
  do items.push_back(rule(in));
  while (in.Accept(","));
  return items;
}

// As ParseList, but there may be none, and `close` follows.
template <typename Rule>
auto ParseListUntil(Cursor& in, std::string_view close, Rule rule) {
  std::vector<decltype(rule(in))> items;
  if (!in.At(close)) items = ParseList(in, rule);
  in.Expect(close);
  return items;
}

template <typename Rule>
auto ParseParenthesized(Cursor& in, Rule rule) {
  in.Expect("(");
  auto inner = rule(in);
  in.Expect(")");
  return inner;
}

template <typename Rule>
auto ParseParenthesizedList(Cursor& in, Rule rule) {
  return ParseParenthesized(in, [rule](Cursor& inside) { return ParseList(inside, rule); });
}

}  // namespace tarn::syntax
