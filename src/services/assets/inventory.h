// Cloud Asset Inventory: every resource under a project, a folder or the organization, as it is or
// as the resource history says it was. Each function checks its caller's access to that scope.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/access.h"
#include "jobs/services.h"
#include "services/logging/filter.h"

namespace tarn::services::assets {

enum class Content { kNames, kResource, kIamPolicy };
// From the API's ContentType.
Result<Content> ContentFromName(std::string_view name);

struct Selection {
  std::string scope;
  std::vector<std::string> types;  // regular expressions for whole asset types; empty for all
  Content content = Content::kNames;
  std::optional<Micros> time;  // absent for now
};

// Asset resources, by name. With kIamPolicy, only those that have a policy.
Result<std::vector<JsonObject>> ListAssets(jobs::Services& services, const catalog::Caller& caller,
                                           const Selection& selection);

// TemporalAsset resources: each state that the named assets had within `window`.
Result<std::vector<JsonObject>> ReadHistory(jobs::Services& services, const catalog::Caller& caller,
                                            const Selection& selection,
                                            std::span<const std::string> full_names,
                                            TimeSpan window);

// ResourceSearchResult and IamPolicySearchResult resources, by name.
Result<std::vector<JsonObject>> SearchResources(jobs::Services& services,
                                                const catalog::Caller& caller,
                                                const Selection& selection, std::string_view query);
Result<std::vector<JsonObject>> SearchPolicies(jobs::Services& services,
                                               const catalog::Caller& caller,
                                               const Selection& selection, std::string_view query);

// Writes the assets where `output`, an OutputConfig, says. It writes as the caller.
Status Export(jobs::Services& services, const catalog::Caller& caller, const Selection& selection,
              const JsonObject& output);

}  // namespace tarn::services::assets
