// The Recommender API's recommendations of slots.
#include <algorithm>

#include "api/reservation/routes.h"
#include "api/resource_routes.h"
#include "jobs/slots/slots.h"
#include "services/reservation/recommender.h"

namespace tarn::api::reservation {
namespace {

using services::reservation::SlotAdvice;

constexpr std::string_view kRecommender = "google.bigquery.capacityCommitments.Recommender";

std::string IdOf(const SlotAdvice& advice) {
  return advice.reservation ? Format("reservation-{}", advice.reservation->id()) : "on-demand";
}

// The changes to the reservation, none if it is as advised.
JsonArray Operations(const SlotAdvice& advice, std::string_view target) {
  const JsonObject& settings = advice.reservation->document;
  const int64_t baseline = IntegerAt(settings, "slotCapacity");
  JsonArray operations;
  const auto replace = [&](std::string_view path, int64_t from, int64_t to) {
    if (from == to) return;
    operations.emplace_back(
        JsonObject{{"action", "replace"},
                   {"resourceType", "bigqueryreservation.googleapis.com/Reservation"},
                   {"resource", target},
                   {"path", path},
                   {"value", to}});
  };
  replace("/slotCapacity", baseline, advice.baseline);
  if (settings.contains("maxSlots")) {
    replace("/maxSlots", IntegerAt(settings, "maxSlots"), advice.baseline + advice.autoscale);
  } else {
    replace("/autoscale/maxSlots", jobs::MostSlots(settings) - baseline, advice.autoscale);
  }
  return operations;
}

JsonObject AdviceJson(const Call& call, std::string_view collection, const SlotAdvice& advice) {
  const std::string_view project = Split(collection, '/')[1];
  const std::string target =
      advice.reservation ? "//bigqueryreservation.googleapis.com/" + advice.reservation->name
                         : Format("//cloudresourcemanager.googleapis.com/projects/{}", project);
  JsonObject content{{"overview", JsonObject{{"baselineSlots", advice.baseline},
                                             {"autoscaleMaxSlots", advice.autoscale},
                                             {"p99Slots", advice.peak_slots},
                                             {"machineSlots", advice.machine_slots},
                                             {"jobCount", advice.jobs},
                                             {"totalSlotMs", advice.slot_ms}}}};
  if (JsonArray operations = advice.reservation ? Operations(advice, target) : JsonArray();
      !operations.empty()) {
    content["operationGroups"].emplace_array().emplace_back(
        JsonObject{{"operations", std::move(operations)}});
  }
  const std::string subject = advice.reservation
                                  ? Format("the reservation {}", advice.reservation->id())
                                  : Format("the on-demand jobs of {}", project);
  return {
      {"name", Format("{}/{}", collection, IdOf(advice))},
      {"description", Format("Give {} a baseline of {} slots, and up to {} more by autoscaling.",
                             subject, advice.baseline, advice.autoscale)},
      {"recommenderSubtype", advice.reservation ? "RESIZE_RESERVATION" : "CREATE_RESERVATION"},
      {"lastRefreshTime", FormatRfc3339(call.services.clock.Now())},
      {"primaryImpact", JsonObject{{"category", "COST"}}},
      {"priority", "P4"},
      {"stateInfo", JsonObject{{"state", "ACTIVE"}}},
      {"targetResources", JsonArray(1, Json(target))},
      {"content", std::move(content)}};
}

// Lists them on one page, or gets one.
Result<Response> Recommendations(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  const std::string id = call.Argument("id");
  const std::string project(Split(name, '/')[1]);
  TARN_CHECK(
      call.services.access.Check(call.caller,
                                 Format("recommender.bigqueryCapacityCommitmentsRecommendations.{}",
                                        id.empty() ? "list" : "get"),
                                 catalog::ProjectResource(project)));
  if (call.Argument("recommender") != kRecommender) {
    return NotImplemented(Format("recommenders other than {}", kRecommender));
  }
  if (!call.Parameter("filter").empty()) return NotImplemented("filters on recommendations");
  TARN_TRY(const std::string location, catalog::CanonicalLocation(call.Argument("location")));
  TARN_TRY(const std::vector<SlotAdvice> all,
           services::reservation::RecommendSlots(call.services, project, location));
  if (id.empty()) {
    JsonArray items;
    for (const SlotAdvice& advice : all) items.emplace_back(AdviceJson(call, name, advice));
    return JsonResponse(ListJson("", "recommendations", std::move(items), ""));
  }
  const auto found = std::ranges::find(all, id, IdOf);
  if (found == all.end()) return MakeError(Reason::kNotFound, "Not found: Recommendation {}", name);
  return JsonResponse(AdviceJson(call, name.substr(0, name.rfind('/')), *found));
}

constexpr Route kRoutes[] = {
    {"GET", "/recommendations", &Recommendations},
    {"GET", "/recommendations/{id}", &Recommendations},
};

}  // namespace

void AddRecommenderRoutes(Router& router) {
  router.Add("/v1/projects/{project}/locations/{location}/recommenders/{recommender}", kRoutes,
             &PromptErrorResponse);
}

}  // namespace tarn::api::reservation
