// The query language of SEARCH: terms, "phrases" and `exact text`, with AND, OR and parentheses.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "values/search/text_analyzer.h"

namespace tarn {

struct SearchQuery {
  enum class Kind { kAll, kAny, kPhrase, kExact };

  // Fails as `invalidQuery`, also if the query has no tokens.
  static Result<SearchQuery> Parse(std::string_view text, const TextAnalyzer& analyzer);

  // `tokens` are what `analyzer` makes of `text`.
  bool Matches(std::string_view text, std::span<const std::string> tokens,
               const TextAnalyzer& analyzer) const;

  Kind kind;
  std::vector<std::string> words;  // a phrase's tokens, or the exact text
  std::vector<SearchQuery> parts;
};

}  // namespace tarn
