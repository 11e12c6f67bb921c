#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace tarn {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string FormatArgs(fmt::string_view text, fmt::format_args args) {
  return fmt::vformat(text, args);
}

std::string ToLower(std::string_view text) { return absl::AsciiStrToLower(text); }
std::string ToUpper(std::string_view text) { return absl::AsciiStrToUpper(text); }
std::string_view TrimSpace(std::string_view text) { return absl::StripAsciiWhitespace(text); }

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(a, b);
}

bool StartsWithIgnoreCase(std::string_view text, std::string_view prefix) {
  return absl::StartsWithIgnoreCase(text, prefix);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, separator);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  return absl::StrSplit(text, separator);
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

bool IsValidUtf8(std::string_view text) { return simdjson::validate_utf8(text); }
std::string ToHex(std::string_view bytes) { return absl::BytesToHexString(bytes); }
std::string ToBase64(std::string_view bytes) { return absl::Base64Escape(bytes); }

std::optional<std::string> FromBase64(std::string_view text) {
  std::string bytes;
  if (absl::Base64Unescape(text, &bytes) || absl::WebSafeBase64Unescape(text, &bytes)) return bytes;
  return std::nullopt;
}

std::optional<std::string> ClosestName(std::string_view name,
                                       std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 300;
  if (name.size() < 3 || name.size() > kLongestName) return std::nullopt;
  const std::string lower = ToLower(name);
  size_t best = std::min<size_t>(name.size() / 4 + 1, 3) + 1;
  std::optional<std::string> closest;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > name.size() + best) continue;
    if (const size_t distance = EditDistance(lower, ToLower(candidate)); distance < best) {
      best = distance;
      closest = candidate;
    }
  }
  return closest;
}

}  // namespace tarn
