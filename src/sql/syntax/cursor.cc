#include "sql/syntax/cursor.h"

#include <algorithm>

#include "sql/syntax/parser.h"

namespace tarn::syntax {

using Kind = Token::Kind;

bool Cursor::AtName(size_t ahead) const {
  return At(Kind::kWord, ahead) || At(Kind::kQuotedName, ahead);
}

bool Cursor::AtStatementEnd(size_t ahead) const { return At(Kind::kEnd, ahead) || At(";", ahead); }

bool Cursor::Touches(size_t ahead) const {
  return !At(Kind::kEnd, ahead) && next_ + ahead > 0 &&
         tokens_.list[next_ + ahead - 1].end == Peek(ahead).begin;
}

size_t Cursor::MatchAll(std::string_view words, size_t ahead) const {
  for (size_t count = 0;; ++count) {
    const std::string_view key = Peek(ahead + count).key;
    if (key.empty() || !words.starts_with(key)) return 0;
    if (words.size() == key.size()) return count + 1;
    if (words[key.size()] != ' ') return 0;
    words.remove_prefix(key.size() + 1);
  }
}

const Token& Cursor::Take() {
  const Token& token = Peek();
  if (token.kind != Kind::kEnd) ++next_;
  return token;
}

bool Cursor::Accept(std::string_view words) {
  const size_t count = Match(words, 0);
  next_ += count;
  return count > 0;
}

void Cursor::Expect(std::string_view words) {
  if (Accept(words)) return;
  for (const std::string_view word : Split(words, ' ')) {
    if (Accept(word)) continue;
    const bool keyword = word[0] >= 'A' && word[0] <= 'Z';
    return FailExpected(keyword ? Format("keyword {}", word) : Format("\"{}\"", word));
  }
}

std::string_view Cursor::TextOf(const Token& token) const {
  if (token.kind == Kind::kQuotedName || token.kind == Kind::kString ||
      token.kind == Kind::kBytes) {
    return tokens_.values[token.link];
  }
  return ast::Span{token.begin, token.end}.In(sql_);
}

ast::Span Cursor::SpanFrom(const Token& first) const {
  return {first.begin, std::max(first.begin, next_ == 0 ? 0 : tokens_.list[next_ - 1].end)};
}

std::string Cursor::DescribeNext() const {
  constexpr size_t kLongestQuoted = 50;
  const Token& token = Peek();
  std::string_view text = ast::Span{token.begin, token.end}.In(sql_);
  if (text.size() > kLongestQuoted) {
    text = text.substr(0, kLongestQuoted);
    while (!IsValidUtf8(text)) text.remove_suffix(1);
  }
  switch (token.kind) {
    case Kind::kEnd:
      return "end of script";
    case Kind::kWord:
      return Format("identifier \"{}\"", text);
    case Kind::kKeyword:
      return Format("keyword {}", token.key);
    case Kind::kQuotedName:
      return Format("identifier {}", text);
    case Kind::kInteger:
      return Format("integer literal \"{}\"", text);
    case Kind::kFloat:
      return Format("floating point literal \"{}\"", text);
    case Kind::kString:
      return Format("string literal {}", text);
    case Kind::kBytes:
      return Format("bytes literal {}", text);
    case Kind::kSymbol:
      break;
  }
  return Format("\"{}\"", text);
}

void Cursor::Stop(Error error) {
  if (status_.ok()) status_ = std::move(error);
  next_ = tokens_.list.size() - 1;
}

void Cursor::Fail(SourceLocation at, std::string_view what) {
  if (status_.ok()) Stop(SqlError(at, "Syntax error: {}", what));
}

void Cursor::FailExpected(std::string_view what) {
  Fail(here(), Format("Expected {} but got {}", what, DescribeNext()));
}

void Cursor::FailUnexpected() { Fail(here(), "Unexpected " + DescribeNext()); }

Cursor::Level::Level(Cursor& cursor)
    : cursor_(cursor), outer_height_(std::exchange(cursor.height_, 0)) {
  if (++cursor_.depth_ > kMaxSyntaxDepth) cursor_.Stop(TooDeep(cursor_.here()));
}

Cursor::Level::~Level() {
  --cursor_.depth_;
  cursor_.height_ = std::max(outer_height_, cursor_.height_ + 1);
}

void Cursor::Level::Grow() {
  if (cursor_.depth_ + ++cursor_.height_ > kMaxSyntaxDepth) cursor_.Stop(TooDeep(cursor_.here()));
}

}  // namespace tarn::syntax
