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

int64_t ScalingSlots(const JsonObject& reservation) {
  const std::string_view mode = StringAt(reservation, "scalingMode");
  if (mode.empty()) return IntegerAt(ObjectAt(reservation, "autoscale"), "maxSlots");
  if (mode == "IDLE_SLOTS_ONLY") return 0;
  return IntegerAt(reservation, "maxSlots") - IntegerAt(reservation, "slotCapacity");
}

// The fraction of the machine that it may use. No reservation borrows another's scaling slots.
double CeilingOf(const ResourceStore& resources, const catalog::Resource& reservation) {
  const JsonObject& settings = reservation.document;
  const Capacity capacity =
      CapacityOf(resources, reservation.name.substr(0, reservation.name.rfind("/reservations/")));
  int64_t reach = BoolAt(settings, "ignoreIdleSlots") ? MostSlots(settings)
                                                      : capacity.lendable + ScalingSlots(settings);
  reach = std::min(reach, IntegerAt(settings, "maxSlots", reach));
  return static_cast<double>(std::max<int64_t>(reach, 1)) /
         static_cast<double>(std::max<int64_t>(capacity.machine, 1));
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

Capacity CapacityOf(const ResourceStore& resources, std::string_view home) {
  int64_t baselines = 0;
  int64_t scaling = 0;
  for (const ResourcePtr& reservation : resources.List(Format("{}/reservations", home)).items) {
    baselines += IntegerAt(reservation->document, "slotCapacity");
    scaling += ScalingSlots(reservation->document);
  }
  int64_t committed = 0;
  for (const ResourcePtr& one : resources.List(Format("{}/capacityCommitments", home)).items) {
    committed += IntegerAt(one->document, "slotCount");
  }
  const int64_t lendable = std::max(baselines, committed);
  return {lendable, lendable + scaling};
}

int64_t MostSlots(const JsonObject& reservation) {
  return IntegerAt(reservation, "slotCapacity") + ScalingSlots(reservation);
}

std::string ReservationId(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '/');
  const Result<std::string> location = catalog::CanonicalLocation(parts[3]);
  return Format("{}:{}.{}", parts[1], location.ok() ? *location : parts[3], parts[5]);
}

Slots FindSlots(const ResourceStore& resources, const std::string& project,
                std::string_view location, std::string_view kind) {
  const ResourcePtr reservation = FindReservation(resources, project, location, kind);
  if (!reservation) return {.pool = project, .project = project};
  const JsonObject& settings = reservation->document;
  Slots slots{reservation->name, project, std::max<int64_t>(MostSlots(settings), 1)};
  if (const int64_t most = IntegerAt(settings, "concurrency"); most > 0) slots.concurrency = most;
  slots.ceiling = CeilingOf(resources, *reservation);
  return slots;
}

Result<engine::Profile> RunInSlots(Context& context, const sql::RelationPtr& relation,
                                   const BatchSink& sink) {
  engine::RunOptions options{.cancellation = &context.cancellation};
  if (JobQueue::Seat* seat = JobQueue::CurrentSeat()) {
    seat->Move(FindSlots(context.services.resources, context.project, context.location, "query"));
    options.share = &seat->share();
  }
  return context.services.engine.Run(relation, options, sink);
}

void DescribeSlots(const Context& context, std::string_view kind, JsonObject& statistics) {
  const ResourcePtr reservation =
      FindReservation(context.services.resources, context.project, context.location, kind);
  if (!reservation) return;
  statistics["reservation_id"] = ReservationId(reservation->name);
  statistics["edition"] = StringAt(reservation->document, "edition");
}

}  // namespace tarn::jobs
