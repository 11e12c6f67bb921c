#include "jobs/slots/reservations.h"

#include <algorithm>

#include "base/system.h"
#include "catalog/catalog.h"
#include "catalog/settings.h"
#include "jobs/slots/slots.h"

namespace tarn::jobs::reservation {
namespace {

using catalog::Resource;
using catalog::ResourcePtr;
using catalog::ResourceStore;

constexpr std::string_view kJobTypes[] = {"QUERY", "PIPELINE"};
constexpr std::pair<std::string_view, Micros> kPlans[] = {
    {"FLEX", kMinute}, {"MONTHLY", 30 * kDay}, {"ANNUAL", 365 * kDay}, {"THREE_YEAR", 1095 * kDay}};

// The parts of "projects/P/locations/L/...".
std::string ProjectOf(std::string_view name) {
  return catalog::ProjectResource(Split(name, '/')[1]);
}
std::string_view LocationOf(std::string_view name) { return Split(name, '/')[3]; }

Status CheckId(std::string_view id) {
  constexpr size_t kLongest = 64;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  };
  if (!id.empty() && id.size() <= kLongest && id.front() != '-' && id.back() != '-' &&
      std::ranges::all_of(id, allowed)) {
    return Ok();
  }
  return Invalid("Invalid ID \"{}\": use up to {} lower-case letters, digits and inner dashes", id,
                 kLongest);
}

// Rewrites a count as the API sends it.
Result<int64_t> TakeCount(JsonObject& document, std::string_view key) {
  constexpr int64_t kMost = 1'000'000;
  TARN_TRY(const std::optional<int64_t> count, GetInteger(document, key));
  if (count.value_or(0) < 0) return Invalid("{} cannot be negative", key);
  if (count > kMost) return Invalid("{} cannot be more than {}", key, kMost);
  if (count) document[key] = JsonInteger(*count);
  return count.value_or(0);
}

// What reservations and commitments both have.
Status CompleteCapacity(Resource& resource, const Resource* previous) {
  TARN_CHECK(CheckId(resource.id()));
  TARN_CHECK(catalog::CanonicalLocation(LocationOf(resource.name)));
  TARN_TRY(std::string edition, GetString(resource.document, "edition"));
  edition = edition.empty() || edition == "EDITION_UNSPECIFIED" ? "ENTERPRISE" : ToUpper(edition);
  if (edition != "STANDARD" && edition != "ENTERPRISE" && edition != "ENTERPRISE_PLUS") {
    return Invalid("The edition must be STANDARD, ENTERPRISE or ENTERPRISE_PLUS, not {}", edition);
  }
  if (previous != nullptr && edition != StringAt(previous->document, "edition")) {
    return Invalid("The edition cannot be changed");
  }
  resource.document["edition"] = edition;
  return Ok();
}

// `maxSlots` and `scalingMode`, which stand in for `autoscale`.
Status CompleteScaling(JsonObject& document) {
  TARN_TRY(const int64_t most, TakeCount(document, "maxSlots"));
  TARN_TRY(const std::string mode, GetString(document, "scalingMode"));
  if (most == 0 && (mode.empty() || mode == "SCALING_MODE_UNSPECIFIED")) {
    catalog::EraseMembers(document, "maxSlots scalingMode");
    return Ok();
  }
  if (mode != "AUTOSCALE_ONLY" && mode != "IDLE_SLOTS_ONLY" && mode != "ALL_SLOTS") {
    return Invalid("maxSlots needs a scalingMode of AUTOSCALE_ONLY, IDLE_SLOTS_ONLY or ALL_SLOTS");
  }
  if (most <= IntegerAt(document, "slotCapacity")) {
    return Invalid("A scalingMode needs a maxSlots that is above the slotCapacity");
  }
  if (IntegerAt(ObjectAt(document, "autoscale"), "maxSlots") > 0) {
    return Invalid("A reservation cannot have both maxSlots and autoscale.maxSlots");
  }
  if (BoolAt(document, "ignoreIdleSlots") == (mode == "AUTOSCALE_ONLY")) return Ok();
  return Invalid("With the scalingMode {}, ignoreIdleSlots must be {}", mode,
                 mode == "AUTOSCALE_ONLY");
}

Status CompleteReservation(const ResourceStore& /*resources*/, Resource& resource,
                           const Resource* previous) {
  JsonObject& document = resource.document;
  if (resource.id() == "none") return Invalid("The reservation ID none stands for on-demand use");
  TARN_CHECK(CompleteCapacity(resource, previous));
  TARN_CHECK(TakeCount(document, "slotCapacity"));
  TARN_CHECK(TakeCount(document, "concurrency"));
  TARN_TRY(const JsonObject* autoscale, GetObject(document, "autoscale"));
  if (autoscale != nullptr) {
    TARN_CHECK(RefuseUnknown(*autoscale, "autoscale", "maxSlots currentSlots"));
    TARN_CHECK(TakeCount(MutableObject(document, "autoscale"), "maxSlots"));
    MutableObject(document, "autoscale").erase("currentSlots");
  }
  TARN_TRY(const bool ignores_idle, GetBool(document, "ignoreIdleSlots"));
  document["ignoreIdleSlots"] = ignores_idle;
  TARN_CHECK(CompleteScaling(document));
  if (!ignores_idle || MostSlots(document) > 0) return Ok();
  return Invalid("A reservation that ignores idle slots needs slots of its own");
}

Status CheckUnassigned(const ResourceStore& resources, const Resource& reservation) {
  if (resources.List(reservation.name + "/assignments").items.empty()) return Ok();
  return MakeError(Reason::kResourceInUse, "Reservation {} still has assignments",
                   reservation.name);
}

Micros PlanLength(const JsonObject& commitment) {
  const auto* found = std::ranges::find(kPlans, StringAt(commitment, "plan"),
                                        &std::pair<std::string_view, Micros>::first);
  return found == std::end(kPlans) ? 0 : found->second;
}

Status CompleteCommitment(const ResourceStore& /*resources*/, Resource& resource,
                          const Resource* previous) {
  JsonObject& document = resource.document;
  TARN_CHECK(CompleteCapacity(resource, previous));
  TARN_TRY(const int64_t slots, TakeCount(document, "slotCount"));
  if (slots == 0) return Invalid("A capacity commitment needs a slotCount");
  if (PlanLength(document) == 0)
    return Invalid("The plan must be FLEX, MONTHLY, ANNUAL or THREE_YEAR");
  if (previous != nullptr && (slots != IntegerAt(previous->document, "slotCount") ||
                              PlanLength(document) < PlanLength(previous->document))) {
    return Invalid("A commitment can change only its renewal plan, or to a longer plan");
  }
  return Ok();
}

std::string IndexOf(const Resource& assignment) {
  return AssignmentIndex(LocationOf(assignment.name), StringAt(assignment.document, "jobType"),
                         StringAt(assignment.document, "assignee"));
}

// It takes the permission on both the reservation's project and the assignee.
Status CheckBothSides(const Services& services, const catalog::Caller& caller,
                      std::string_view verb, const Resource& assignment) {
  const std::string permission = Format("bigquery.reservationAssignments.{}", verb);
  TARN_CHECK(services.access.Check(caller, permission, ProjectOf(assignment.name)));
  return services.access.Check(caller, permission, StringAt(assignment.document, "assignee"));
}

Result<ResourcePtr> StageRemoval(Services& services, const catalog::Caller& caller,
                                 const std::string& name, storage::WriteBatch& batch) {
  TARN_CHECK(
      services.access.Check(caller, "bigquery.reservationAssignments.delete", ProjectOf(name)));
  ResourcePtr assignment = services.resources.Get(name);
  if (!assignment) return MakeError(Reason::kNotFound, "Not found: Assignment {}", name);
  TARN_CHECK(CheckBothSides(services, caller, "delete", *assignment));
  services.resources.Erase(batch, name, caller.member);
  services.resources.Erase(batch, IndexOf(*assignment));
  return assignment;
}

Status CheckAssignment(Services& services, const catalog::Caller& caller,
                       const Resource& assignment) {
  const JsonObject& document = assignment.document;
  TARN_CHECK(CheckId(assignment.id()));
  TARN_CHECK(catalog::CanonicalLocation(LocationOf(assignment.name)));
  TARN_CHECK(RefuseUnknown(document, "assignment", "assignee jobType"));
  if (std::ranges::count(kJobTypes, StringAt(document, "jobType")) == 0) {
    return NotImplemented("assignments whose jobType is not QUERY or PIPELINE");
  }
  const std::vector<std::string_view> assignee = Split(StringAt(document, "assignee"), '/');
  if (assignee.size() != 2 ||
      (assignee[0] != "projects" && assignee[0] != "folders" && assignee[0] != "organizations")) {
    return Invalid("The assignee must be projects/ID, folders/ID or organizations/ID");
  }
  TARN_CHECK(CheckBothSides(services, caller, "create", assignment));
  const std::string_view name = StringAt(document, "assignee");
  if (name == catalog::kOrganization || services.resources.Get(name)) return Ok();
  return MakeError(Reason::kNotFound, "Not found: Assignee {}", name);
}

}  // namespace

const catalog::Kind kReservationKind{
    .title = "Reservation",
    .permissions = "bigquery.reservations",
    .settings =
        "slotCapacity ignoreIdleSlots autoscale maxSlots scalingMode concurrency edition labels",
    .outputs = "name etag createTime creationTime updateTime",
    .complete = CompleteReservation,
    .check_unused = CheckUnassigned};

const catalog::Kind kCommitmentKind{.title = "Capacity commitment",
                                    .permissions = "bigquery.capacityCommitments",
                                    .settings = "slotCount plan renewalPlan edition",
                                    .outputs = "name state commitmentStartTime commitmentEndTime",
                                    .complete = CompleteCommitment};

Micros CommitmentEnd(const Resource& commitment) {
  return commitment.created + PlanLength(commitment.document);
}

Status DeleteCommitment(Services& services, const catalog::Caller& caller,
                        const std::string& name) {
  catalog::Registry registry(services.meta, services.resources, services.access);
  TARN_TRY(const ResourcePtr commitment, registry.Get(caller, kCommitmentKind, name, "delete"));
  if (const Micros end = CommitmentEnd(*commitment); services.clock.Now() < end) {
    return Invalid("The commitment cannot be deleted before it ends, at {}", FormatRfc3339(end));
  }
  return registry.Delete(caller, kCommitmentKind, name);
}

Result<ResourcePtr> Assign(Services& services, const catalog::Caller& caller,
                           const std::string& reservation, std::string id, JsonObject document,
                           const std::string& replaced) {
  if (id.empty()) id = RandomHex(16);
  catalog::EraseMembers(document, "name state");
  if (IntegerAt(document, "precedence", -1) == 0) document.erase("precedence");  // bq's default
  DropNulls(document);
  if (const std::string_view assignee = StringAt(document, "assignee");
      caller.is_owner() && assignee.starts_with("projects/")) {
    TARN_CHECK(services.catalog.GetProject(caller, std::string(Split(assignee, '/')[1])));
  }
  Resource assignment{Format("{}/assignments/{}", reservation, id), ProjectOf(reservation),
                      std::move(document)};
  ResourcePtr created;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    if (!replaced.empty()) {
      TARN_TRY(const ResourcePtr old, StageRemoval(services, caller, replaced, batch));
      assignment.document = old->document;
    }
    TARN_CHECK(CheckAssignment(services, caller, assignment));
    if (!reservation.ends_with("/none") && !services.resources.Get(reservation)) {
      return MakeError(Reason::kNotFound, "Not found: Reservation {}", reservation);
    }
    const ResourcePtr rival = FindAssignment(services.resources, LocationOf(reservation),
                                             StringAt(assignment.document, "jobType"),
                                             StringAt(assignment.document, "assignee"));
    for (const ResourcePtr& taken : {rival, services.resources.Get(assignment.name)}) {
      if (taken && taken->name != replaced) {
        return MakeError(Reason::kDuplicate, "Already Exists: Assignment {}", taken->name);
      }
    }
    services.resources.Put(
        batch, {.name = IndexOf(assignment), .document = {{"assignment", assignment.name}}});
    created = services.resources.Put(batch, assignment, caller.member);
    return Ok();
  }));
  return created;
}

Status Unassign(Services& services, const catalog::Caller& caller, const std::string& name) {
  return services.meta.Commit([&](storage::WriteBatch& batch) {
    return StageRemoval(services, caller, name, batch).status();
  });
}

Result<std::vector<ResourcePtr>> ListAssignments(Services& services, const catalog::Caller& caller,
                                                 const std::string& reservation) {
  TARN_CHECK(services.access.Check(caller, "bigquery.reservationAssignments.list",
                                   ProjectOf(reservation)));
  std::vector<ResourcePtr> found = services.resources.Below(
      reservation.ends_with("/-") ? reservation.substr(0, reservation.size() - 1)
                                  : reservation + "/");
  std::erase_if(
      found, [](const ResourcePtr& resource) { return !resource->document.contains("assignee"); });
  return found;
}

Result<std::vector<ResourcePtr>> SearchAssignments(Services& services,
                                                   const catalog::Caller& caller,
                                                   std::string_view location,
                                                   std::string_view assignee) {
  TARN_CHECK(services.access.Check(caller, "bigquery.reservationAssignments.list", assignee));
  std::vector<ResourcePtr> found;
  for (const std::string& holder : AssigneeLine(services.resources, assignee)) {
    for (const std::string_view type : kJobTypes) {
      if (ResourcePtr assignment = FindAssignment(services.resources, location, type, holder)) {
        found.push_back(std::move(assignment));
      }
    }
    if (!found.empty()) break;
  }
  return found;
}

}  // namespace tarn::jobs::reservation
