// Small text helpers, kept light enough to include everywhere.
#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn {

std::string FormatArgs(fmt::string_view text, fmt::format_args args);

// fmt::format without fmt's heavy header.
template <typename... Args>
std::string Format(fmt::format_string<Args...> text, const Args&... args) {
  return FormatArgs(text.get(), fmt::make_format_args(args...));
}

// These change and compare ASCII letters only.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
bool StartsWithIgnoreCase(std::string_view text, std::string_view prefix);
std::string_view TrimSpace(std::string_view text);

std::string Join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string_view> Split(std::string_view text, char separator);

// The whole of `text` as a decimal integer, or nothing.
std::optional<int64_t> ParseInteger(std::string_view text);

bool IsValidUtf8(std::string_view text);
std::string ToHex(std::string_view bytes);
std::string ToBase64(std::string_view bytes);
// Takes the standard and the URL-safe alphabet, padded or not.
std::optional<std::string> FromBase64(std::string_view text);

// The candidate that `name` is most likely a misspelling of, for "Did you mean".
std::optional<std::string> ClosestName(std::string_view name,
                                       std::span<const std::string> candidates);

}  // namespace tarn
