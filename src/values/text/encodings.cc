#include "values/text/encodings.h"

#include <absl/strings/escaping.h>

#include "values/text/utf8.h"

namespace tarn {
namespace {

using std::string_view;

constexpr string_view kBase32Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

}  // namespace

string_view EncodeHex(string_view bytes) {
  std::string& out = RowBuffer();
  for (const char byte : bytes) AppendHexByte(out, byte);
  return out;
}

Result<string_view> DecodeHex(string_view text) {
  std::string& out = RowBuffer();
  int high = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const int digit = HexDigitValue(text[at]);
    if (digit < 0) {
      return QueryError("Failed to decode invalid hexadecimal string due to character at offset {}",
                        at);
    }
    if ((text.size() - at) % 2 == 1) out += static_cast<char>(high << 4 | digit);
    high = digit;
  }
  return string_view(out);
}

string_view EncodeBase32(string_view bytes) {
  std::string& out = RowBuffer();
  uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<unsigned char>(byte);
    for (count += 8; count >= 5; count -= 5) out += kBase32Digits[bits >> (count - 5) & 31];
  }
  if (count > 0) out += kBase32Digits[bits << (5 - count) & 31];
  out.resize((out.size() + 7) / 8 * 8, '=');
  return out;
}

Result<string_view> DecodeBase32(string_view text) {
  const auto invalid = [] { return QueryError("Failed to decode invalid base32 string"); };
  const string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  if (digits.size() < text.size() && text.size() != (digits.size() + 7) / 8 * 8) return invalid();
  std::string& out = RowBuffer();
  uint32_t bits = 0;
  int count = 0;
  for (const char c : digits) {
    const size_t digit = kBase32Digits.find(AsciiUpper(c));
    if (digit == kNotFound) return invalid();
    bits = bits << 5 | digit;
    count += 5;
    if (count >= 8) out += static_cast<char>(bits >> (count -= 8));
  }
  if (count >= 5) return invalid();
  return string_view(out);
}

string_view EncodeBase64(string_view bytes) {
  std::string& out = RowBuffer();
  absl::Base64Escape(bytes, &out);
  return out;
}

Result<string_view> DecodeBase64(string_view text) {
  std::string& out = RowBuffer();
  if (!absl::Base64Unescape(text, &out))
    return QueryError("Failed to decode invalid base64 string");
  return string_view(out);
}

}  // namespace tarn
