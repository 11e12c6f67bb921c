#include "sql/functions/families.h"
#include "values/net/kernels.h"

namespace tarn::sql {
namespace {

namespace k = net_kernels;

constexpr Function kFunctions[] = {
    {"NET.HOST", "(STRING) -> STRING", k::Host, kKeepsCollation},
    {"NET.IP_FROM_STRING", "(STRING) -> BYTES", k::IpFromString},
    {"NET.IP_NET_MASK", "(INT64, INT64) -> BYTES", k::IpNetMask},
    {"NET.IP_TO_STRING", "(BYTES) -> STRING", k::IpToString},
    {"NET.IP_TRUNC", "(BYTES, INT64) -> BYTES", k::IpTrunc},
    {"NET.IPV4_FROM_INT64", "(INT64) -> BYTES", k::Ipv4FromInt64},
    {"NET.IPV4_TO_INT64", "(BYTES) -> INT64", k::Ipv4ToInt64},
    {"NET.PUBLIC_SUFFIX", "(STRING) -> STRING", k::PublicSuffix, kKeepsCollation},
    {"NET.REG_DOMAIN", "(STRING) -> STRING", k::RegDomain, kKeepsCollation},
    {"NET.SAFE_IP_FROM_STRING", "(STRING) -> BYTES", k::SafeIpFromString},
};

}  // namespace

std::span<const Function> NetFunctions() { return kFunctions; }

}  // namespace tarn::sql
