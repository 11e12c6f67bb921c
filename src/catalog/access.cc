#include "catalog/access.h"

#include "catalog/resource_store.h"

namespace tarn::catalog {

Status Access::Check(const Caller& caller, std::string_view permission,
                     std::string_view resource) const {
  if (caller.is_owner()) return Ok();
  return MakeError(Reason::kAccessDenied, "Access Denied: {}: Permission {} denied to {}", resource,
                   permission, caller.member);
}

}  // namespace tarn::catalog
