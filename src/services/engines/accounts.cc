#include "services/engines/accounts.h"

#include "catalog/governance/kinds.h"
#include "catalog/governance/policy.h"
#include "catalog/names.h"
#include "catalog/registry.h"

namespace tarn::services {

Status CheckMayRunCode(const catalog::Caller& caller, std::string_view action) {
  if (caller.is_owner() && !caller.anonymous) return Ok();
  return MakeError(Reason::kAccessDenied,
                   "Only the server's owner may {}, since its code runs as the server's user",
                   action);
}

namespace {

std::string AccountEmail(std::string_view project, std::string_view id) {
  return Format("{}@{}{}", id, project, catalog::kServiceAccountDomain);
}

}  // namespace

Status CreateDefaultAccount(jobs::Services& services, const catalog::Caller& caller,
                            std::string_view project, std::string_view id,
                            std::string_view display_name) {
  catalog::Registry registry(services.meta, services.resources, services.access);
  const std::string parent = catalog::ProjectResource(project);
  const auto created =
      registry.Create(caller, catalog::kServiceAccountKind, parent + "/serviceAccounts", id,
                      {{"displayName", display_name}});
  if (!created.ok()) return created.Is(Reason::kDuplicate) ? Ok() : created.status();
  const auto grant = [&](JsonObject& policy) {
    catalog::AddBinding(policy, "roles/editor", "serviceAccount:" + AccountEmail(project, id));
    return Ok();
  };
  return registry.ChangePolicy(caller, "resourcemanager.projects", parent, grant).status();
}

Result<std::string> EngineAccount(jobs::Services& services, const catalog::Caller& caller,
                                  std::string_view project, std::string_view given) {
  constexpr std::string_view kId = "default-compute";
  std::string email = AccountEmail(project, kId);
  if (given.empty() || given == email) {
    TARN_CHECK(CreateDefaultAccount(services, caller, project, kId, "Default account of engines"));
    return email;
  }
  if (services.resources.Get(catalog::ServiceAccountResource(given)) == nullptr) {
    return Invalid("The service account {} does not exist", given);
  }
  return std::string(given);
}

}  // namespace tarn::services
