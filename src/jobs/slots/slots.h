// Which reservation a job runs in, and running its queries within that.
#pragma once

#include <string>
#include <string_view>

#include "catalog/resource_store.h"
#include "engine/engine.h"
#include "jobs/context.h"
#include "jobs/job_queue.h"

namespace tarn::jobs {

// Each assignment has a resource of this name, whose document's `assignment` is the assignment's
// name, so that a job finds its own without a search. `job_type` is QUERY, PIPELINE or the like.
std::string AssignmentIndex(std::string_view location, std::string_view job_type,
                            std::string_view assignee);
// The assignment of exactly that assignee, or nullptr.
catalog::ResourcePtr FindAssignment(const catalog::ResourceStore& resources,
                                    std::string_view location, std::string_view job_type,
                                    std::string_view assignee);
// `assignee`, then the folders and the organization above it.
std::vector<std::string> AssigneeLine(const catalog::ResourceStore& resources,
                                      std::string_view assignee);

// The slots of one project's reservations and commitments in one location.
struct Capacity {
  // Those that are lent while idle: all baselines, or all commitments if they are more.
  int64_t lendable = 0;
  // Those that stand for the whole machine: these, and what each reservation may scale up by.
  int64_t machine = 0;
};
// `home` is "projects/P/locations/L".
Capacity CapacityOf(const catalog::ResourceStore& resources, std::string_view home);
// A Reservation's baseline, and as much as it may scale up by.
int64_t MostSlots(const JsonObject& reservation);
// The reservation with this resource name as jobs name it: "project:US.id".
std::string ReservationId(std::string_view name);

// `kind` is "query", "load", "copy" or "extract". A job that has no location yet is taken to be in
// the US, until RunInSlots learns better.
Slots FindSlots(const catalog::ResourceStore& resources, const std::string& project,
                std::string_view location, std::string_view kind);

// Engine::Run, with the share of the workers that the job of this thread has.
Result<engine::Profile> RunInSlots(Context& context, const sql::RelationPtr& relation,
                                   const BatchSink& sink);

// Adds `reservation_id` and `edition` to a job's statistics, if it has a reservation.
void DescribeSlots(const Context& context, std::string_view kind, JsonObject& statistics);

}  // namespace tarn::jobs
