// Measuring, cutting, padding and joining.
#include <unicode/uchar.h>

#include "values/text/by_type.h"
#include "values/text/character_set.h"
#include "values/text/kernels.h"

namespace tarn::text_kernels {
namespace {

using std::string_view;

enum Side { kLeft = 1, kRight = 2, kBoth = kLeft | kRight };

template <typename Units>
int64_t LengthOf(string_view text) {
  return static_cast<int64_t>(Units::Count(text));
}

template <typename Units>
Result<string_view> SubstrOf(string_view text, int64_t position, int64_t length) {
  if (length < 0) return QueryError("Third argument in SUBSTR() cannot be negative");
  if (position > 0) text.remove_prefix(Units::Forward(text, position - 1));
  if (position < 0) text.remove_prefix(Units::Backward(text, -static_cast<uint64_t>(position)));
  return text.substr(0, Units::Forward(text, length));
}

template <typename Units>
Result<string_view> LeftOf(string_view text, int64_t length) {
  if (length < 0) return QueryError("Second argument in LEFT() cannot be negative");
  return text.substr(0, Units::Forward(text, length));
}

template <typename Units>
Result<string_view> RightOf(string_view text, int64_t length) {
  if (length < 0) return QueryError("Second argument in RIGHT() cannot be negative");
  return text.substr(Units::Backward(text, length));
}

Status AppendCopies(std::string& out, string_view text, uint64_t copies) {
  if (text.empty() || copies == 0) return Ok();
  if (copies > kMaxValueBytes / text.size()) return ValueTooLarge();
  const size_t start = out.size();
  const size_t total = text.size() * copies;
  out.reserve(start + total);
  out += text;
  for (size_t done = text.size(); done < total; done *= 2) {
    out.append(out, start, std::min(done, total - done));
  }
  return Ok();
}

template <typename Units, Side kSide>
Result<string_view> Padded(string_view text, int64_t length, string_view pattern) {
  if (length < 0) {
    return QueryError("Second argument (output size) for LPAD/RPAD cannot be negative");
  }
  if (pattern.empty()) {
    return QueryError("Third argument (pad pattern) for LPAD/RPAD cannot be empty");
  }
  const int64_t missing = length - LengthOf<Units>(text);
  if (missing <= 0) return text.substr(0, Units::Forward(text, length));
  const int64_t period = LengthOf<Units>(pattern);
  std::string& out = RowBuffer();
  if (kSide == kRight) out += text;
  TARN_CHECK(AppendCopies(out, pattern, missing / period));
  out += pattern.substr(0, Units::Forward(pattern, missing % period));
  if (kSide == kLeft) out += text;
  return string_view(out);
}

Result<string_view> Repeated(string_view text, int64_t copies) {
  if (copies < 0) return QueryError("Second argument (repeat count) for REPEAT cannot be negative");
  std::string& out = RowBuffer();
  TARN_CHECK(AppendCopies(out, text, copies));
  return string_view(out);
}

template <typename Units>
string_view Reversed(string_view text) {
  std::string& out = RowBuffer();
  out = text;
  if (Units::kUtf8 && !IsAscii(text)) {
    for (size_t at = 0, next = 0; at < text.size(); at = next) {
      next = Units::Next(text, at);
      std::reverse(out.data() + at, out.data() + next);
    }
  }
  std::ranges::reverse(out);
  return out;
}

Result<std::optional<string_view>> Concatenated(Rest parts) {
  std::string& out = RowBuffer();
  for (size_t i = 0; i < parts.size(); ++i) {
    const Cell part = parts[i];
    if (part.is_null()) return std::nullopt;
    out += part.text();
    if (out.size() > kMaxValueBytes) return ValueTooLarge();
  }
  return string_view(out);
}

struct WhiteSpace {
  static bool Contains(char32_t c) {
    if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
    return u_isUWhiteSpace(static_cast<UChar32>(c)) != 0;
  }
};

template <typename Units, Side kSide, typename Set>
string_view Trimmed(string_view text, const Set& unwanted) {
  while ((kSide & kLeft) != 0 && !text.empty()) {
    size_t at = 0;
    if (!unwanted.Contains(Units::Read(text, at))) break;
    text.remove_prefix(at);
  }
  while ((kSide & kRight) != 0 && !text.empty()) {
    const size_t last = Units::Backward(text, 1);
    if (size_t at = last; !unwanted.Contains(Units::Read(text, at))) break;
    text = text.substr(0, last);
  }
  return text;
}

template <Side kSide>
string_view TrimmedOfSpace(string_view text) {
  return Trimmed<CharacterUnits, kSide>(text, WhiteSpace());
}

template <Side kSide>
Result<Column> TrimSide(const KernelCall& call) {
  if (call.arguments.size() == 1) return RowKernel<TrimmedOfSpace<kSide>>(call);
  return ByType<Trimmed<CharacterUnits, kSide, CharacterSet<CharacterUnits>>,
                Trimmed<ByteUnits, kSide, CharacterSet<ByteUnits>>>(call);
}

template <typename Units>
struct Substitutes {
  static Result<Substitutes> Prepare(string_view text) {
    Substitutes substitutes;
    for (size_t at = 0; at < text.size();) substitutes.units += Units::Read(text, at);
    return substitutes;
  }
  std::u32string units;
};

template <typename Units>
Result<string_view> Translated(string_view text, const CharacterSet<Units>& source,
                               const Substitutes<Units>& target) {
  if (source.repeats()) return QueryError("Duplicate character in TRANSLATE source characters");
  std::string& out = RowBuffer();
  for (size_t at = 0; at < text.size();) {
    char32_t unit = Units::Read(text, at);
    if (const uint32_t place = source.PlaceOf(unit); place != 0) {
      if (place > target.units.size()) continue;
      unit = target.units[place - 1];
    }
    if (Units::kUtf8 && unit >= 0x80) {
      AppendCodePoint(out, unit);
    } else {
      out += static_cast<char>(unit);
    }
  }
  return string_view(out);
}

}  // namespace

Result<Column> ByteLength(const KernelCall& call) { return RowKernel<LengthOf<ByteUnits>>(call); }
Result<Column> Length(const KernelCall& call) {
  return ByType<LengthOf<CharacterUnits>, LengthOf<ByteUnits>>(call);
}
Result<Column> Substr(const KernelCall& call) {
  return ByType<SubstrOf<CharacterUnits>, SubstrOf<ByteUnits>>(call);
}
Result<Column> Left(const KernelCall& call) {
  return ByType<LeftOf<CharacterUnits>, LeftOf<ByteUnits>>(call);
}
Result<Column> Right(const KernelCall& call) {
  return ByType<RightOf<CharacterUnits>, RightOf<ByteUnits>>(call);
}
Result<Column> Lpad(const KernelCall& call) {
  return ByType<Padded<CharacterUnits, kLeft>, Padded<ByteUnits, kLeft>>(call);
}
Result<Column> Rpad(const KernelCall& call) {
  return ByType<Padded<CharacterUnits, kRight>, Padded<ByteUnits, kRight>>(call);
}
Result<Column> Repeat(const KernelCall& call) { return RowKernel<Repeated>(call); }
Result<Column> Reverse(const KernelCall& call) {
  return ByType<Reversed<CharacterUnits>, Reversed<ByteUnits>>(call);
}
Result<Column> Concat(const KernelCall& call) { return RowKernel<Concatenated>(call); }
Result<Column> Trim(const KernelCall& call) { return TrimSide<kBoth>(call); }
Result<Column> Ltrim(const KernelCall& call) { return TrimSide<kLeft>(call); }
Result<Column> Rtrim(const KernelCall& call) { return TrimSide<kRight>(call); }
Result<Column> Translate(const KernelCall& call) {
  return ByType<Translated<CharacterUnits>, Translated<ByteUnits>>(call);
}

}  // namespace tarn::text_kernels
