#include "values/net/kernels.h"

#include <arpa/inet.h>
#include <libpsl.h>

#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn::net_kernels {
namespace {

using std::string_view;

constexpr size_t kIpv4Bytes = 4;
constexpr size_t kIpv6Bytes = 16;

std::optional<string_view> HostOf(string_view url) {
  url = TrimSpace(url);
  const auto in_scheme = [](char c) {
    return IsAsciiAlphanumeric(c) || c == '+' || c == '-' || c == '.';
  };
  const string_view after_scheme(std::ranges::find_if_not(url, in_scheme), url.end());
  if (url.starts_with("//")) {
    url.remove_prefix(2);
  } else if (after_scheme.starts_with("://")) {
    url = after_scheme.substr(3);
  }
  string_view host = url.substr(0, url.find_first_of("/?#"));
  host.remove_prefix(host.rfind('@') + 1);
  const size_t bracket = host.starts_with('[') ? host.find(']') : kNotFound;
  host = host.substr(0, bracket == kNotFound ? host.find(':') : bracket + 1);
  return host.empty() ? std::nullopt : std::optional(host);
}

// Where the longest ICANN suffix of `host` starts, or kNotFound.
size_t FindPublicSuffix(string_view host) {
  // No rule has more labels, so only the end of a long host is looked up.
  constexpr int kMostLabels = 8;
  if (host.ends_with('.')) host.remove_suffix(1);
  const size_t first = host.find_first_not_of('.');
  if (first == kNotFound || host.find("..", first) != kNotFound) return kNotFound;
  std::string& lower = RowBuffer();
  for (const char c : host) lower += c == 0 ? ' ' : AsciiLower(c);
  size_t suffix = kNotFound;
  size_t start = lower.size() + 1;
  for (int label = 0; label < kMostLabels && start > first + 1; ++label) {
    start = lower.rfind('.', start - 2) + 1;
    if (psl_is_public_suffix2(psl_builtin(), &lower[start],
                              PSL_TYPE_ICANN | PSL_TYPE_NO_STAR_RULE)) {
      suffix = start;
    }
  }
  return suffix;
}

std::optional<string_view> PublicSuffixOf(string_view url) {
  const string_view host = HostOf(url).value_or("");
  const size_t suffix = FindPublicSuffix(host);
  return suffix == kNotFound ? std::nullopt : std::optional(host.substr(suffix));
}

std::optional<string_view> RegisteredDomainOf(string_view url) {
  const string_view host = HostOf(url).value_or("");
  const size_t suffix = FindPublicSuffix(host);
  if (suffix == kNotFound || suffix == host.find_first_not_of('.')) return std::nullopt;
  return host.substr(host.rfind('.', suffix - 2) + 1);
}

std::optional<string_view> AddressOrNull(string_view text) {
  const bool six = text.find(':') != kNotFound;
  std::string& out = RowBuffer();
  out.assign(kIpv6Bytes, 0).append(text);
  if (text.find('\0') != kNotFound ||
      inet_pton(six ? AF_INET6 : AF_INET, &out[kIpv6Bytes], out.data()) != 1) {
    return std::nullopt;
  }
  return string_view(out).substr(0, six ? kIpv6Bytes : kIpv4Bytes);
}

Result<string_view> AddressOf(string_view text) {
  if (const std::optional<string_view> address = AddressOrNull(text)) return *address;
  return QueryError("NET.IP_FROM_STRING() encountered an unparseable IP-address: {}", text);
}

Status CheckAddressSize(string_view function, int64_t size) {
  if (size == kIpv4Bytes || size == kIpv6Bytes) return Ok();
  return QueryError(
      "NET.{}() encountered a non-IPv4/IPv6 address. Expected 4 or 16 bytes but got {}", function,
      size);
}

Result<string_view> AddressText(string_view address) {
  TARN_CHECK(CheckAddressSize("IP_TO_STRING", std::ssize(address)));
  std::string& out = RowBuffer();
  out.resize(INET6_ADDRSTRLEN);
  return string_view(inet_ntop(address.size() == kIpv4Bytes ? AF_INET : AF_INET6, address.data(),
                               out.data(), INET6_ADDRSTRLEN));
}

Result<string_view> KeepPrefix(string_view function, std::string& address, int64_t bits) {
  if (bits < 0 || bits > std::ssize(address) * 8) {
    return QueryError("The prefix length of NET.{}() must be in the range from 0 to {}; got {}",
                      function, address.size() * 8, bits);
  }
  for (char& byte : address) {
    byte = static_cast<char>(byte & 0xFF00 >> std::clamp<int64_t>(bits, 0, 8));
    bits -= 8;
  }
  return string_view(address);
}

Result<string_view> MaskOf(int64_t size, int64_t bits) {
  TARN_CHECK(CheckAddressSize("IP_NET_MASK", size));
  return KeepPrefix("IP_NET_MASK", RowBuffer().assign(size, '\xFF'), bits);
}

Result<string_view> Truncated(string_view address, int64_t bits) {
  TARN_CHECK(CheckAddressSize("IP_TRUNC", std::ssize(address)));
  return KeepPrefix("IP_TRUNC", RowBuffer().assign(address), bits);
}

Result<string_view> AddressOfInteger(int64_t value) {
  if (value < INT32_MIN || value > UINT32_MAX) {
    return QueryError(
        "NET.IPV4_FROM_INT64() encountered an invalid integer IP. Expected range: "
        "[-0x80000000, 0xFFFFFFFF]; got {}",
        value);
  }
  const uint32_t address = htonl(static_cast<uint32_t>(value));
  return string_view(RowBuffer().assign(reinterpret_cast<const char*>(&address), sizeof address));
}

Result<int64_t> IntegerOfAddress(string_view address) {
  if (address.size() != kIpv4Bytes) {
    return QueryError(
        "NET.IPV4_TO_INT64() encountered a non-IPv4 address. Expected 4 bytes but got {}",
        address.size());
  }
  uint32_t value = 0;
  std::memcpy(&value, address.data(), sizeof value);
  return ntohl(value);
}

}  // namespace

Result<Column> Host(const KernelCall& call) { return RowKernel<HostOf>(call); }
Result<Column> PublicSuffix(const KernelCall& call) { return RowKernel<PublicSuffixOf>(call); }
Result<Column> RegDomain(const KernelCall& call) { return RowKernel<RegisteredDomainOf>(call); }
Result<Column> IpFromString(const KernelCall& call) { return RowKernel<AddressOf>(call); }
Result<Column> SafeIpFromString(const KernelCall& call) { return RowKernel<AddressOrNull>(call); }
Result<Column> IpToString(const KernelCall& call) { return RowKernel<AddressText>(call); }
Result<Column> IpNetMask(const KernelCall& call) { return RowKernel<MaskOf>(call); }
Result<Column> IpTrunc(const KernelCall& call) { return RowKernel<Truncated>(call); }
Result<Column> Ipv4FromInt64(const KernelCall& call) { return RowKernel<AddressOfInteger>(call); }
Result<Column> Ipv4ToInt64(const KernelCall& call) { return RowKernel<IntegerOfAddress>(call); }

}  // namespace tarn::net_kernels
