// DuckDB's CSV sniffer, in a private instance that the first call starts.
#pragma once

#include <optional>
#include <string_view>

namespace tarn::engine {

// A formats::DelimiterFinder. Thread-safe.
std::optional<char> SniffDelimiter(std::string_view lines, std::optional<char> quote);

}  // namespace tarn::engine
