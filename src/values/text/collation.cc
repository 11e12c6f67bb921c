#include "values/text/collation.h"

#include <unicode/ucol.h>
#include <unicode/usearch.h>
#include <unicode/ustring.h>

#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

// ICU lets threads share a collator that none of them changes.
const UCollator* Collator() {
  static const UCollator* const collator = [] {
    UErrorCode status = U_ZERO_ERROR;
    UCollator* root = ucol_open("", &status);
    TARN_ASSERT(U_SUCCESS(status));
    ucol_setStrength(root, UCOL_SECONDARY);
    return root;
  }();
  return collator;
}

int32_t IcuLength(size_t size) { return static_cast<int32_t>(size); }

void AssignUtf16(std::u16string& out, std::string_view text) {
  out.resize(text.size());
  int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(out.data(), IcuLength(out.size()), &length, text.begin(), IcuLength(text.size()),
                &status);
  out.resize(U_SUCCESS(status) ? length : 0);
}

// Follows rising UTF-16 offsets through the UTF-8 form of the same text.
class OffsetCursor {
 public:
  explicit OffsetCursor(std::string_view text) : text_(text) {}
  size_t ByteOffset(int32_t utf16_offset) {
    while (units_ < utf16_offset) units_ += CharacterUnits::Read(text_, bytes_) > 0xFFFF ? 2 : 1;
    return bytes_;
  }

 private:
  std::string_view text_;
  size_t bytes_ = 0;
  int32_t units_ = 0;
};

// In such text, each character is equal only to itself in either case.
bool IsPrintableAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

std::vector<TextSpan> FindIgnoringCase(std::string_view text, std::string_view part) {
  const std::string lower_text = ToLower(text);
  const std::string lower_part = ToLower(part);
  std::vector<TextSpan> spans;
  for (size_t at = 0; (at = FindBytes(lower_text, lower_part, at)) != kNotFound; ++at) {
    spans.push_back({at, at + part.size()});
  }
  return spans;
}

std::string_view KeyOf(std::string_view text) {
  std::string& key = RowBuffer();
  AppendCollationKey(key, text);
  return key;
}

}  // namespace

Result<Column> CollationKeyKernel(const KernelCall& call) { return RowKernel<KeyOf>(call); }

void AppendCollationKey(std::string& out, std::string_view text) {
  thread_local std::u16string wide;
  AssignUtf16(wide, text);
  const size_t start = out.size();
  size_t size = wide.size() * 2 + 8;
  do {
    out.resize(start + size);
    size = ucol_getSortKey(Collator(), wide.data(), IcuLength(wide.size()),
                           reinterpret_cast<uint8_t*>(out.data() + start), IcuLength(size));
  } while (start + size > out.size());
  out.resize(start + size);
}

int CompareCollated(std::string_view a, std::string_view b) {
  UErrorCode status = U_ZERO_ERROR;
  return ucol_strcollUTF8(Collator(), a.begin(), IcuLength(a.size()), b.begin(),
                          IcuLength(b.size()), &status);
}

std::vector<TextSpan> FindCollated(std::string_view text, std::string_view part) {
  if (text.empty() || IsIgnorable(part)) return {};
  if (IsPrintableAscii(text) && IsPrintableAscii(part)) return FindIgnoringCase(text, part);
  std::u16string wide_text;
  std::u16string wide_part;
  AssignUtf16(wide_text, text);
  AssignUtf16(wide_part, part);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUStringSearchPointer search(
      usearch_openFromCollator(wide_part.data(), IcuLength(wide_part.size()), wide_text.data(),
                               IcuLength(wide_text.size()), Collator(), nullptr, &status));
  usearch_setAttribute(search.getAlias(), USEARCH_OVERLAP, USEARCH_ON, &status);
  std::vector<TextSpan> spans;
  OffsetCursor begins(text);
  OffsetCursor ends(text);
  for (int32_t last = -1; U_SUCCESS(status);) {
    const int32_t at = usearch_next(search.getAlias(), &status);
    if (at == USEARCH_DONE) break;
    const int32_t end = at + usearch_getMatchedLength(search.getAlias());
    if (at > last) spans.push_back({begins.ByteOffset(at), ends.ByteOffset(end)});
    // A search that resumes inside a surrogate pair finds the same match again.
    if (at <= last && end >= IcuLength(wide_text.size())) break;
    if (at <= last) usearch_setOffset(search.getAlias(), end, &status);
    last = at;
  }
  return spans;
}

}  // namespace tarn
