// Unicode's case mappings and normal forms, for no particular language.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn {

enum class NormalForm { kNfc, kNfkc, kNfd, kNfkd };

// From its upper-case name, such as "NFKC".
std::optional<NormalForm> NormalFormNamed(std::string_view name);

// Each appends to `out`, which `text` must not point into.
void AppendLowerCase(std::string& out, std::string_view text);
void AppendUpperCase(std::string& out, std::string_view text);
void AppendNormalized(std::string& out, std::string_view text, NormalForm form);
void AppendNormalizedAndFolded(std::string& out, std::string_view text, NormalForm form);

}  // namespace tarn
