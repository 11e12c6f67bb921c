// The kinds of resource that govern access, for the Registry.
#pragma once

#include <string>

#include "catalog/registry.h"

namespace tarn::catalog {

extern const Kind kProjectKind;
extern const Kind kFolderKind;
extern const Kind kCustomRoleKind;
extern const Kind kServiceAccountKind;
extern const Kind kGroupKind;
extern const Kind kMembershipKind;
extern const Kind kTaxonomyKind;
extern const Kind kPolicyTagKind;
extern const Kind kDataPolicyKind;
extern const Kind kConnectionKind;
extern const Kind kAccessPolicyKind;
extern const Kind kAccessLevelKind;
extern const Kind kPerimeterKind;
extern const Kind kQuotaKind;

// The two quotas that Tarn has, in MiB a day.
inline constexpr std::string_view kProjectQuota = "QueryUsagePerDay";
inline constexpr std::string_view kMemberQuota = "QueryUsagePerUserPerDay";

// The twelve digits that stand for a project's id.
std::string ProjectNumber(std::string_view project);

// The resource name of the connection that `reference` means, in any of BigQuery's spellings:
// "us.lake", "p.us.lake" or "projects/p/locations/us/connections/lake".
Result<std::string> ConnectionResource(std::string_view reference,
                                       std::string_view default_project);

}  // namespace tarn::catalog
