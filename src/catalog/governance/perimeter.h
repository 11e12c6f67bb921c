// VPC Service Controls: perimeters round projects, and the access levels that let callers in.
#pragma once

#include <string_view>

#include "catalog/access.h"
#include "catalog/resource_store.h"

namespace tarn::catalog {

// The organization's one access policy, which holds the perimeters and the access levels.
inline constexpr std::string_view kAccessPolicy = "accessPolicies/1";

// `service` is a permission's first word, such as "bigquery". A caller's job may touch only what is
// inside the same perimeter as its project, and a caller gets into one only by an access level.
Status CheckPerimeters(const ResourceStore& resources, const Caller& caller,
                       std::string_view service, std::string_view resource);
Status CheckSamePerimeter(const ResourceStore& resources, std::string_view service,
                          std::string_view a, std::string_view b);

// An IPv4 or IPv6 address, with or without a prefix length.
bool IsIpRange(std::string_view text);

// Check the documents of the two kinds of resource.
Status ValidateAccessLevel(const JsonObject& level);
Status ValidatePerimeter(const ResourceStore& resources, const Resource& perimeter);

}  // namespace tarn::catalog
