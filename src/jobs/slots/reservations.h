// Capacity commitments, reservations and assignments. slots.h makes jobs obey them.
#pragma once

#include <vector>

#include "catalog/registry.h"
#include "jobs/services.h"

namespace tarn::jobs::reservation {

extern const catalog::Kind kReservationKind;
extern const catalog::Kind kCommitmentKind;

// When the commitment's plan first lets it be deleted.
Micros CommitmentEnd(const catalog::Resource& commitment);

// Each of these checks its caller's access, and each change is durable. A `reservation` is a
// resource name, whose id may be `none` for running on demand.

Status DeleteCommitment(Services& services, const catalog::Caller& caller, const std::string& name);

// Makes an assignment. With `replaced`, the same commit deletes that one, which is how one moves.
Result<catalog::ResourcePtr> Assign(Services& services, const catalog::Caller& caller,
                                    const std::string& reservation, std::string id,
                                    JsonObject document, const std::string& replaced = {});
Status Unassign(Services& services, const catalog::Caller& caller, const std::string& name);
// With the id `-`, those of every reservation of that project and location.
Result<std::vector<catalog::ResourcePtr>> ListAssignments(Services& services,
                                                          const catalog::Caller& caller,
                                                          const std::string& reservation);
// Those of `assignee` or, if it has none, of the nearest folder or organization that has any.
Result<std::vector<catalog::ResourcePtr>> SearchAssignments(Services& services,
                                                            const catalog::Caller& caller,
                                                            std::string_view location,
                                                            std::string_view assignee);

}  // namespace tarn::jobs::reservation
