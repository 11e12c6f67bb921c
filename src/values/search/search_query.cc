#include "values/search/search_query.h"

#include "values/text/utf8.h"

namespace tarn {
namespace {

using std::string_view;
using enum SearchQuery::Kind;

constexpr string_view kTermEnds = " \t\r\n()\"";

Error BadQuery(string_view problem) { return QueryError("Invalid search query: {}", problem); }

// Terms without tokens, such as stop words, drop out: they are queries with no words or parts.
bool IsEmpty(const SearchQuery& query) { return query.words.empty() && query.parts.empty(); }

class QueryParser {
 public:
  QueryParser(string_view text, const TextAnalyzer& analyzer) : rest_(text), analyzer_(analyzer) {}

  Result<SearchQuery> Parse() {
    TARN_TRY(SearchQuery query, ParseAlternatives(0));
    if (!rest_.empty()) return BadQuery("unbalanced parentheses");
    if (IsEmpty(query)) return BadQuery("it has no tokens to search for");
    return query;
  }

 private:
  string_view NextWord() {
    rest_ = TrimSpace(rest_);
    return rest_.substr(0, rest_.find_first_of(kTermEnds));
  }

  bool TakeWord(string_view word) {
    if (NextWord() != word) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  Result<SearchQuery> ParseAlternatives(int depth) {
    constexpr int kDeepest = 100;
    if (depth > kDeepest) return BadQuery("its parentheses nest too deeply");
    SearchQuery any{kAny};
    do {
      SearchQuery all{kAll};
      do {
        TARN_TRY(SearchQuery term, ParseTerm(depth));
        if (!IsEmpty(term)) all.parts.push_back(std::move(term));
      } while (TakeWord("AND") || (NextWord() != "OR" && !rest_.empty() && rest_.front() != ')'));
      if (!IsEmpty(all)) any.parts.push_back(std::move(all));
    } while (TakeWord("OR"));
    return any;
  }

  Result<SearchQuery> ParseTerm(int depth) {
    const string_view word = NextWord();
    if (rest_.empty() || rest_.front() == ')') return BadQuery("a term is missing");
    if (word == "AND" || word == "OR" || word == "NOT" || word == "IN" || word == "NEAR") {
      return BadQuery(Format("the reserved word {} must be in backticks", word));
    }
    if (rest_.front() == '"' || rest_.front() == '`') return ParseQuoted(rest_.front());
    if (rest_.front() != '(') return ParseBare();
    rest_.remove_prefix(1);
    TARN_TRY(SearchQuery group, ParseAlternatives(depth + 1));
    if (!rest_.starts_with(')')) return BadQuery("unbalanced parentheses");
    rest_.remove_prefix(1);
    return group;
  }

  Result<SearchQuery> ParseQuoted(char quote) {
    std::string text;
    size_t at = 1;
    for (; at < rest_.size() && rest_[at] != quote; ++at) {
      const bool escape = rest_[at] == '\\' && at + 2 < rest_.size() && rest_[at + 1] == quote;
      text += rest_[escape ? ++at : at];
    }
    if (at == rest_.size()) return BadQuery(Format("a closing {} is missing", quote));
    rest_.remove_prefix(at + 1);
    SearchQuery query{quote == '`' ? kExact : kPhrase};
    if (query.kind == kPhrase) analyzer_.Analyze(text, query.words);
    if (query.kind == kExact && !text.empty()) query.words = {text};
    return query;
  }

  SearchQuery ParseBare() {
    std::string text;
    size_t at = 0;
    for (; at < rest_.size() && kTermEnds.find(rest_[at]) == kNotFound; ++at) {
      text += rest_[rest_[at] == '\\' && at + 1 < rest_.size() ? ++at : at];
    }
    rest_.remove_prefix(at);
    std::vector<std::string> tokens;
    analyzer_.Analyze(text, tokens);
    SearchQuery all{kAll};
    for (const std::string& token : tokens) all.parts.push_back({kPhrase, {token}});
    return all;
  }

  string_view rest_;
  const TextAnalyzer& analyzer_;
};

}  // namespace

Result<SearchQuery> SearchQuery::Parse(string_view text, const TextAnalyzer& analyzer) {
  if (analyzer.is_no_op()) return SearchQuery{kPhrase, {std::string(text)}};
  return QueryParser(text, analyzer).Parse();
}

bool SearchQuery::Matches(string_view text, std::span<const std::string> tokens,
                          const TextAnalyzer& analyzer) const {
  if (kind == kPhrase) return !std::ranges::search(tokens, words).empty();
  if (kind == kExact) return analyzer.HasExactly(text, words.front());
  const auto matches = [&](const SearchQuery& part) {
    return part.Matches(text, tokens, analyzer);
  };
  return kind == kAll ? std::ranges::all_of(parts, matches) : std::ranges::any_of(parts, matches);
}

}  // namespace tarn
