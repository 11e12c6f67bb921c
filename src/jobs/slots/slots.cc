#include "jobs/slots/slots.h"

#include <algorithm>

#include "catalog/governance/policy.h"

namespace tarn::jobs {
namespace {

using catalog::ResourcePtr;
using catalog::ResourceStore;

// nullptr for a job that runs on demand, as one assigned to the reservation `none` does.
ResourcePtr FindReservation(const ResourceStore& resources, const std::string& project,
                            std::string_view location, std::string_view kind) {
  for (const std::string& assignee : AssigneeLine(resources, catalog::ProjectResource(project))) {
    const ResourcePtr assignment = FindAssignment(resources, location.empty() ? "US" : location,
                                                  kind == "query" ? "QUERY" : "PIPELINE", assignee);
    if (assignment)
      return resources.Get(assignment->name.substr(0, assignment->name.rfind("/assignments/")));
  }
  return nullptr;
}

// The slots that stand for the whole machine: all that the reservation's project has reserved, or
// has committed to, in its location.
int64_t MachineSlots(const ResourceStore& resources, const catalog::Resource& reservation) {
  const std::string home = reservation.name.substr(0, reservation.name.rfind("/reservations/"));
  int64_t reserved = 0;
  for (const ResourcePtr& other : resources.List(home + "/reservations").items) {
    reserved += MostSlots(other->document);
  }
  int64_t committed = 0;
  for (const ResourcePtr& commitment : resources.List(home + "/capacityCommitments").items) {
    committed += IntegerAt(commitment->document, "slotCount");
  }
  return std::max({reserved, committed, int64_t{1}});
}

}  // namespace

std::string AssignmentIndex(std::string_view location, std::string_view job_type,
                            std::string_view assignee) {
  return Format("assigned/{}/{}/{}", ToLower(location), job_type, assignee);
}

ResourcePtr FindAssignment(const ResourceStore& resources, std::string_view location,
                           std::string_view job_type, std::string_view assignee) {
  const ResourcePtr index = resources.Get(AssignmentIndex(location, job_type, assignee));
  return index ? resources.Get(StringAt(index->document, "assignment")) : nullptr;
}

std::vector<std::string> AssigneeLine(const ResourceStore& resources, std::string_view assignee) {
  std::vector<std::string> line = {std::string(assignee)};
  ResourcePtr resource = resources.Get(assignee);
  while (resource && (resource = catalog::ParentOf(resources, *resource))) {
    line.push_back(resource->name);
  }
  if (line.back() != catalog::kOrganization) line.emplace_back(catalog::kOrganization);
  return line;
}

int64_t MostSlots(const JsonObject& reservation) {
  return IntegerAt(reservation, "slotCapacity") +
         IntegerAt(ObjectAt(reservation, "autoscale"), "maxSlots");
}

Slots FindSlots(const ResourceStore& resources, const std::string& project,
                std::string_view location, std::string_view kind) {
  const ResourcePtr reservation = FindReservation(resources, project, location, kind);
  if (!reservation) return {.pool = project, .project = project};
  const JsonObject& settings = reservation->document;
  Slots slots{reservation->name, project, std::max<int64_t>(MostSlots(settings), 1)};
  if (const int64_t most = IntegerAt(settings, "concurrency"); most > 0) slots.concurrency = most;
  if (BoolAt(settings, "ignoreIdleSlots")) {
    slots.ceiling = static_cast<double>(slots.count) /
                    static_cast<double>(MachineSlots(resources, *reservation));
  }
  return slots;
}

Result<engine::Profile> RunInSlots(Context& context, const sql::RelationPtr& relation,
                                   const BatchSink& sink) {
  engine::RunOptions options{.cancellation = &context.cancellation};
  JobQueue::Seat* seat = JobQueue::CurrentSeat();
  if (seat == nullptr) return context.services.engine.Run(relation, options, sink);
  seat->Move(FindSlots(context.services.resources, context.project, context.location, "query"));
  options.live_weight = &seat->weight();
  TARN_TRY(engine::Profile profile, context.services.engine.Run(relation, options, sink));
  TARN_CHECK(seat->Pay(profile.cpu_time, context.cancellation));
  return profile;
}

void DescribeSlots(const Context& context, std::string_view kind, JsonObject& statistics) {
  const ResourcePtr reservation =
      FindReservation(context.services.resources, context.project, context.location, kind);
  if (!reservation) return;
  statistics["reservation_id"] =
      Format("{}:{}.{}", Split(reservation->name, '/')[1],
             context.location.empty() ? "US" : context.location, reservation->id());
  statistics["edition"] = StringAt(reservation->document, "edition");
}

}  // namespace tarn::jobs
