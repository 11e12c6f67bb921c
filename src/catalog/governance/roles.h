// IAM roles: Google's predefined ones, and those that users define.
#pragma once

#include <span>
#include <string_view>

#include "catalog/resource_store.h"

namespace tarn::catalog {

// Only a role that names one of these gives it: no wildcard does, and the owner lacks them.
inline constexpr std::string_view kReadTaggedColumns = "datacatalog.categories.fineGrainedGet";
inline constexpr std::string_view kReadMaskedColumns = "bigquery.dataPolicies.maskedGet";

struct PredefinedRole {
  std::string_view name;
  // Space-separated. One that ends in `*` stands for all that start so; one that starts with
  // "roles/" for all of that role's.
  std::string_view permissions;
};

std::span<const PredefinedRole> PredefinedRoles();

// With those of the roles that it includes.
std::vector<std::string_view> PermissionsOf(const PredefinedRole& role);

// `role` is "roles/NAME", or the resource name of a custom role.
bool RoleExists(const ResourceStore& resources, std::string_view role);
bool RoleGives(const ResourceStore& resources, std::string_view role, std::string_view permission);

// A dataset's READER, WRITER or OWNER as an IAM role, and back. Any other is given as it is.
std::string_view RoleFromBasic(std::string_view role);
std::string_view RoleToBasic(std::string_view role);

}  // namespace tarn::catalog
