#include "values/text/utf8.h"

#include <unicode/utf8.h>

namespace tarn {

size_t FindBytes(std::string_view text, std::string_view part, size_t from) {
  // memmem is linear, but builds a table first, which short texts do not repay.
  constexpr size_t kShortText = 256;
  if (from >= text.size() || text.size() - from < kShortText) return text.find(part, from);
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNotFound : static_cast<const char*>(found) - text.data();
}

void AppendCodePoint(std::string& out, char32_t code_point) {
  char bytes[U8_MAX_LENGTH];
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code_point);
  out.append(bytes, size);
}

void AppendRepairedUtf8(std::string& out, std::string_view bytes) {
  constexpr char32_t kReplacement = 0xFFFD;
  const char* data = bytes.data();
  const size_t size = bytes.size();
  for (size_t at = 0; at < size;) {
    UChar32 code_point = 0;
    U8_NEXT(data, at, size, code_point);  // NOLINT(bugprone-*): ICU's macro
    AppendCodePoint(out, code_point < 0 ? kReplacement : code_point);
  }
}

std::string& RowBuffer() {
  constexpr size_t kMostKept = size_t{1} << 20;
  thread_local std::string buffer;
  buffer.clear();
  if (buffer.capacity() > kMostKept) buffer.shrink_to_fit();
  return buffer;
}

}  // namespace tarn
