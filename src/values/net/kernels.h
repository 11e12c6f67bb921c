// The kernels of the NET functions. They only read and write text; none uses the network.
#pragma once

#include "values/kernel.h"

namespace tarn::net_kernels {

using Signature = Result<Column>(const KernelCall& call);

Signature Host, PublicSuffix, RegDomain;
Signature IpFromString, SafeIpFromString, IpToString, IpNetMask, IpTrunc, Ipv4FromInt64,
    Ipv4ToInt64;

}  // namespace tarn::net_kernels
