// Splits SQL text into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn::syntax {

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kWord,     // an identifier, or a keyword that is not reserved
    kKeyword,  // reserved
    kQuotedName,
    kInteger,
    kFloat,
    kString,
    kBytes,
    kSymbol,  // `>>` is two of these, as it may close two types
  };

  Kind kind = Kind::kEnd;
  SourceLocation at;
  uint32_t begin = 0;
  uint32_t end = 0;
  // Of a quoted token, the position of its value in Tokens::values. Of `(`, the position of the
  // token that closes it, or of the end.
  uint32_t link = 0;
  // A word or keyword in upper case, or a symbol. Else empty.
  std::string_view key;
};

struct Tokens {
  std::vector<Token> list;          // ends with one kEnd
  std::vector<std::string> values;  // with escapes decoded
  std::vector<char> upper;          // what the keys refer to
};

Result<Tokens> Tokenize(std::string_view sql);

// True for a keyword, in upper case, that cannot be a name without backticks.
bool IsReserved(std::string_view word);

// `name` as SQL text: in backticks unless it is a plain identifier.
std::string QuoteName(std::string_view name);

Error TooDeep(SourceLocation at);

}  // namespace tarn::syntax
