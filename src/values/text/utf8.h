// Counting and finding in valid UTF-8 and in bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "values/scanner.h"

namespace tarn {

inline constexpr size_t kNotFound = std::string_view::npos;

inline bool IsAscii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
inline bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }
inline char AsciiLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
inline char AsciiUpper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }
inline bool IsAsciiLetter(char c) { return AsciiLower(c) != AsciiUpper(c); }
inline bool IsAsciiAlphanumeric(char c) { return IsAsciiLetter(c) || IsAsciiDigit(c); }

// 0 to 15, or -1 for what is not a hexadecimal digit.
inline int HexDigitValue(char c) {
  if (IsAsciiDigit(c)) return c - '0';
  const char lower = AsciiLower(c);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

inline void AppendHexByte(std::string& out, char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += kDigits[byte >> 4 & 15];
  out += kDigits[byte & 15];
}

// The length of the longest prefix that is ASCII.
inline size_t AsciiPrefix(std::string_view text) {
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (at < text.size() && IsAscii(text[at])) ++at;
  return at;
}

inline bool IsAscii(std::string_view text) { return AsciiPrefix(text) == text.size(); }

// The first offset of `part` at or after `from`, or kNotFound. Linear in a long `text`.
size_t FindBytes(std::string_view text, std::string_view part, size_t from = 0);

void AppendCodePoint(std::string& out, char32_t code_point);

// The two units that string functions count in. Offsets are in bytes, on a unit's boundary.
struct ByteUnits {
  static constexpr bool kUtf8 = false;
  static size_t Count(std::string_view text) { return text.size(); }
  // The offset after the first `count` units, or before the last `count`; clamped to the text.
  static size_t Forward(std::string_view text, uint64_t count) {
    return std::min(count, text.size());
  }
  static size_t Backward(std::string_view text, uint64_t count) {
    return text.size() - Forward(text, count);
  }
  // The offset of the unit after the one at `at`.
  static size_t Next(std::string_view /*text*/, size_t at) { return at + 1; }
  // The value of the unit at `at`, which moves past it.
  static char32_t Read(std::string_view text, size_t& at) {
    return static_cast<unsigned char>(text[at++]);
  }
};

struct CharacterUnits {
  static constexpr bool kUtf8 = true;
  static size_t Count(std::string_view text) {
    size_t count = AsciiPrefix(text);
    for (const char byte : text.substr(count)) count += IsContinuation(byte) ? 0 : 1;
    return count;
  }
  static size_t Forward(std::string_view text, uint64_t count) {
    if (count >= text.size()) return text.size();
    size_t at = AsciiPrefix(text.substr(0, count));
    for (count -= at; count > 0 && at < text.size(); --count) at = Next(text, at);
    return at;
  }
  static size_t Backward(std::string_view text, uint64_t count) {
    if (count >= text.size()) return 0;
    size_t at = text.size();
    while (count > 0 && at > 0) count -= IsContinuation(text[--at]) ? 0 : 1;
    return at;
  }
  static size_t Next(std::string_view text, size_t at) {
    ++at;
    while (at < text.size() && IsContinuation(text[at])) ++at;
    return at;
  }
  static char32_t Read(std::string_view text, size_t& at) {
    char32_t value = static_cast<unsigned char>(text[at++]);
    if (value < 0x80) return value;
    value &= value < 0xE0 ? 0x1F : value < 0xF0 ? 0x0F : 0x07;
    while (at < text.size() && IsContinuation(text[at])) value = value << 6 | (text[at++] & 0x3F);
    return value;
  }
};

// Appends `bytes` with U+FFFD in place of each sequence that is not UTF-8.
void AppendRepairedUtf8(std::string& out, std::string_view bytes);

// This thread's buffer, emptied, for a row function to build its result in without allocating.
// Only the function that a kernel wraps may take it.
std::string& RowBuffer();

}  // namespace tarn
