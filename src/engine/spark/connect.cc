#include "engine/spark/connect.h"

#include <algorithm>

#include "base/system.h"

namespace tarn::engine::spark {
namespace {

constexpr std::string_view kScheme = "sc://";
constexpr int kDefaultPort = 15002;

Error BadAddress(std::string_view why) {
  return Invalid("The cluster's URL {}. Its form is sc://HOST[:PORT][/;token=SECRET;use_ssl=true]",
                 why);
}

}  // namespace

Result<Address> ParseAddress(std::string_view url) {
  if (!url.starts_with(kScheme)) return BadAddress("does not start with sc://");
  const std::vector<std::string_view> parts = Split(url.substr(kScheme.size()), ';');
  std::string_view authority = parts.empty() ? "" : parts.front();
  if (authority.ends_with('/')) authority.remove_suffix(1);
  if (authority.empty() || authority.find_first_of("/@?# ") != std::string_view::npos) {
    return BadAddress("has no valid host");
  }
  Address address{std::string(authority)};
  if (const size_t colon = authority.rfind(':');
      colon == std::string_view::npos || authority.ends_with(']')) {
    address.authority += Format(":{}", kDefaultPort);
  } else if (const int64_t port = ParseInteger(authority.substr(colon + 1)).value_or(0);
             colon == 0 || port < 1 || port > UINT16_MAX) {
    return BadAddress("has no valid host and port");
  }
  const auto printable = [](char c) { return c > ' ' && c <= '~'; };
  for (const std::string_view setting : std::span(parts).subspan(1)) {
    constexpr std::string_view kToken = "token=";
    if (setting.starts_with(kToken) && std::ranges::all_of(setting, printable)) {
      address.token = setting.substr(kToken.size());
    } else if (setting == "use_ssl=true" || setting == "use_ssl=false") {
      address.tls = setting == "use_ssl=true";
    } else if (!setting.empty()) {
      return BadAddress("has a setting that Tarn does not take");
    }
  }
  return address;
}

Result<std::unique_ptr<Connection>> Connection::Open(const Address& address) {
  TARN_TRY(void* const entry, LoadModuleSymbol("spark", "kTarnOpenSpark"));
  return (*static_cast<const OpenEntry*>(entry))(address);
}

}  // namespace tarn::engine::spark
