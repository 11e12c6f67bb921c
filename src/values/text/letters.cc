// Letter case, normal forms, and measures of how alike two words are.
#include <unicode/uchar.h>

#include <numeric>

#include "values/text/by_type.h"
#include "values/text/character_set.h"
#include "values/text/kernels.h"
#include "values/text/unicode.h"

namespace tarn::text_kernels {
namespace {

using std::string_view;

template <void (*kAppend)(std::string&, string_view)>
string_view Mapped(string_view text) {
  std::string& out = RowBuffer();
  kAppend(out, text);
  return out;
}

template <char (*kMap)(char)>
string_view MappedBytes(string_view bytes) {
  std::string& out = RowBuffer();
  out = bytes;
  for (char& c : out) c = kMap(c);
  return out;
}

string_view Capitalized(string_view text, const CharacterSet<CharacterUnits>& delimiters) {
  std::string& out = RowBuffer();
  bool starts_word = true;
  for (size_t at = 0; at < text.size();) {
    const char32_t c = CharacterUnits::Read(text, at);
    const bool delimits = delimiters.Contains(c);
    if (delimits) {
      AppendCodePoint(out, c);
    } else if (c < 0x80) {
      out += (starts_word ? AsciiUpper : AsciiLower)(static_cast<char>(c));
    } else {
      AppendCodePoint(out, (starts_word ? u_toupper : u_tolower)(static_cast<UChar32>(c)));
    }
    starts_word = delimits;
  }
  return out;
}

string_view CapitalizedByDefault(string_view text) {
  static const auto delimiters =
      *CharacterSet<CharacterUnits>::Prepare(" \t\n\v\f\r[](){}/|\\<>!?@\"^#$&~_,.:;*%+-");
  return Capitalized(text, delimiters);
}

struct Form {
  static Result<Form> Prepare(string_view name) {
    if (const std::optional<NormalForm> form = NormalFormNamed(name)) return Form{*form};
    return QueryError("Invalid normalization mode: {}", name);
  }
  NormalForm value;
};

template <void (*kAppend)(std::string&, string_view, NormalForm)>
string_view InForm(string_view text, const Form& form) {
  std::string& out = RowBuffer();
  kAppend(out, text, form.value);
  return out;
}

string_view SoundexOf(string_view text) {
  // For a to z. A vowel, 0, parts two equal codes; h and w, a dash, do not.
  constexpr string_view kCodes = "0123012-02245501262301-202";
  constexpr size_t kLength = 4;
  std::string& out = RowBuffer();
  char previous = 0;
  for (const char c : text) {
    if (!IsAsciiLetter(c)) continue;
    const char code = kCodes[AsciiLower(c) - 'a'];
    if (out.empty()) {
      out += c;
    } else if (code > '0' && code != previous) {
      out += code;
    }
    if (out.size() == kLength) break;
    if (code != '-') previous = code;
  }
  if (!out.empty()) out.resize(kLength, '0');
  return out;
}

// Levenshtein's distance, or `limit` if that is less. Only cells within `limit` of the diagonal
// can matter.
template <typename Unit>
Result<int64_t> BoundedDistance(std::basic_string_view<Unit> a, std::basic_string_view<Unit> b,
                                size_t limit) {
  constexpr size_t kMostCells = size_t{1} << 31;
  const size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.size() < b.size()) std::swap(a, b);
  limit = std::min(limit, a.size());
  if (a.size() - b.size() >= limit) return limit;
  if (a.size() * std::min(b.size(), 2 * limit) > kMostCells) {
    return QueryError("The arguments of EDIT_DISTANCE are too long; set a lower max_distance");
  }
  thread_local std::vector<uint32_t> cells;
  cells.resize(b.size() + 1);
  const std::span<uint32_t> row(cells);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    const size_t first = i > limit ? i - limit : 0;
    uint32_t diagonal = std::exchange(row[first], i + 1);
    for (size_t j = first; j < std::min(b.size(), i + limit + 1); ++j) {
      const uint32_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min(replaced, std::min(row[j], diagonal) + 1);
    }
  }
  return std::min<size_t>(row.back(), limit);
}

std::u32string CodePoints(string_view text) {
  std::u32string points;
  for (size_t at = 0; at < text.size();) points += CharacterUnits::Read(text, at);
  return points;
}

template <typename Units>
Result<int64_t> Distance(string_view a, string_view b, int64_t limit) {
  if (limit < 0) return QueryError("max_distance must be non-negative");
  if (!Units::kUtf8 || (IsAscii(a) && IsAscii(b))) return BoundedDistance(a, b, limit);
  return BoundedDistance<char32_t>(CodePoints(a), CodePoints(b), limit);
}

}  // namespace

Result<Column> Lower(const KernelCall& call) {
  return ByType<Mapped<AppendLowerCase>, MappedBytes<AsciiLower>>(call);
}
Result<Column> Upper(const KernelCall& call) {
  return ByType<Mapped<AppendUpperCase>, MappedBytes<AsciiUpper>>(call);
}
Result<Column> Initcap(const KernelCall& call) {
  return call.arguments.size() == 1 ? RowKernel<CapitalizedByDefault>(call)
                                    : RowKernel<Capitalized>(call);
}
Result<Column> Normalize(const KernelCall& call) {
  return RowKernel<InForm<AppendNormalized>>(call);
}
Result<Column> NormalizeAndCasefold(const KernelCall& call) {
  return RowKernel<InForm<AppendNormalizedAndFolded>>(call);
}
Result<Column> Soundex(const KernelCall& call) { return RowKernel<SoundexOf>(call); }
Result<Column> EditDistance(const KernelCall& call) {
  return ByType<Distance<CharacterUnits>, Distance<ByteUnits>>(call);
}

}  // namespace tarn::text_kernels
