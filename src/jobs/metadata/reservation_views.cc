// The views of reservations, commitments and assignments: as they are, and as they have changed.
#include <algorithm>
#include <map>

#include "jobs/metadata/views.h"
#include "jobs/slots/reservations.h"
#include "jobs/slots/slots.h"

namespace tarn::jobs::metadata {
namespace {

using catalog::Resource;

// One of the three kinds.
struct Subject {
  std::string_view collection;  // the one that its resources are directly in
  std::string_view permission;
  std::string_view keyword;
  OptionsOf options;
  JsonObject (*describe)(const Scope& scope, const Resource& resource);
};

JsonObject DescribeReservation(const Scope& /*scope*/, const Resource& reservation) {
  const JsonObject& document = reservation.document;
  JsonObject row{{"reservation_name", reservation.id()},
                 {"ignore_idle_slots", BoolAt(document, "ignoreIdleSlots")},
                 {"slot_capacity", IntegerAt(document, "slotCapacity")},
                 {"target_job_concurrency", IntegerAt(document, "concurrency")},
                 {"edition", StringAt(document, "edition")},
                 {"labels", LabelsOf(document)},
                 {"scaling_mode", NullIfEmpty(StringAt(document, "scalingMode"))}};
  if (document.contains("autoscale")) row["autoscale"] = ObjectAt(document, "autoscale");
  if (document.contains("maxSlots")) row["max_slots"] = IntegerAt(document, "maxSlots");
  return row;
}

JsonObject DescribeCommitment(const Scope& /*scope*/, const Resource& commitment) {
  const JsonObject& document = commitment.document;
  return {{"capacity_commitment_id", commitment.id()},
          {"commitment_plan", StringAt(document, "plan")},
          {"state", "ACTIVE"},
          {"slot_count", IntegerAt(document, "slotCount")},
          {"commitment_start_time", commitment.created / kMillisecond},
          {"commitment_end_time", reservation::CommitmentEnd(commitment) / kMillisecond},
          {"renewal_plan", NullIfEmpty(StringAt(document, "renewalPlan"))},
          {"edition", StringAt(document, "edition")},
          {"is_flat_rate", false}};
}

JsonObject DescribeAssignment(const Scope& scope, const Resource& assignment) {
  const std::vector<std::string_view> assignee =
      Split(StringAt(assignment.document, "assignee"), '/');
  const std::string type = ToUpper(assignee[0].substr(0, assignee[0].size() - 1));
  return {{"assignment_id", assignment.id()},
          {"reservation_name", Split(assignment.name, '/')[5]},
          {"job_type", StringAt(assignment.document, "jobType")},
          {"assignee_id", assignee[1]},
          {"assignee_number", type == "PROJECT"
                                  ? ProjectNumber({scope.context, std::string(assignee[1])})
                                  : Json(assignee[1])},
          {"assignee_type", type},
          {"state", "ACTIVE"}};
}

constexpr Subject kReservations{"reservations", "bigquery.reservations.list", "RESERVATION",
                                OptionsOf::kReservation, DescribeReservation};
constexpr Subject kCommitments{"capacityCommitments", "bigquery.capacityCommitments.list",
                               "CAPACITY", OptionsOf::kCapacity, DescribeCommitment};
constexpr Subject kAssignments{"assignments", "bigquery.reservationAssignments.list", "ASSIGNMENT",
                               OptionsOf::kAssignment, DescribeAssignment};

// What the names of the scope's resources start with, if the caller may list the subject's.
Result<std::string> Reach(const Scope& scope, const Subject& subject) {
  TARN_CHECK(scope.context.services.access.Check(scope.context.caller, subject.permission,
                                                 catalog::ProjectResource(scope.project)));
  return Format("projects/{}/locations/{}/", scope.project, ToLower(scope.location));
}

bool IsOf(const Subject& subject, std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '/');
  return parts[parts.size() - 2] == subject.collection;
}

std::string Ddl(const Subject& subject, const Resource& resource) {
  const std::vector<std::string_view> parts = Split(resource.name, '/');
  std::string name = Format("{}.region-{}", parts[1], parts[3]);
  for (size_t i = 5; i < parts.size(); i += 2) name += Format(".{}", parts[i]);
  std::vector<std::string> options;
  for (const OptionText& option : ReadOptions(subject.options, resource.document)) {
    options.push_back(Format("  {}={}", option.name, option.value));
  }
  return Format("CREATE {} `{}`\nOPTIONS(\n{}\n);", subject.keyword, name, Join(options, ",\n"));
}

JsonObject RowOf(const Scope& scope, const Subject& subject, const Resource& resource) {
  return With(subject.describe(scope, resource), {{"ddl", Ddl(subject, resource)},
                                                  {"project_id", scope.project},
                                                  {"project_number", ProjectNumber(scope)}});
}

template <const Subject& kSubject>
Status Current(const Scope& scope, const AddRow& add) {
  TARN_TRY(const std::string home, Reach(scope, kSubject));
  for (const catalog::ResourcePtr& resource : scope.context.services.resources.Below(home)) {
    if (IsOf(kSubject, resource->name)) add(RowOf(scope, kSubject, *resource));
  }
  return Ok();
}

struct Change {
  Micros time = 0;
  std::string action;  // "CREATE", "UPDATE" or "DELETE"
  std::string email;
  Resource resource;  // as it became, or as it was when it was deleted
};

// The oldest first.
Result<std::vector<Change>> ReadChanges(const Scope& scope, const Subject& subject) {
  TARN_TRY(const std::string home, Reach(scope, subject));
  std::vector<Change> changes;
  std::map<std::string, Resource> latest;
  const auto read = [&](std::string_view key, std::string_view text) {
    if (text.find(home) == std::string_view::npos) return true;
    const Result<JsonObject> record = ParseJsonObject(text);
    const std::string name(record.ok() ? StringAt(*record, "name") : "");
    if (!name.starts_with(home) || !IsOf(subject, name)) return true;
    if (record->contains("resource")) {
      latest[name] = catalog::ResourceFromJson(name, ObjectAt(*record, "resource"));
    }
    if (!latest.contains(name)) return true;
    const std::string time(key.substr(catalog::kHistoryPrefix.size()));
    changes.push_back({std::stoll(time, nullptr, 16), ToUpper(StringAt(*record, "action")),
                       catalog::Caller{std::string(StringAt(*record, "by"))}.email(),
                       latest[name]});
    return true;
  };
  TARN_CHECK(scope.context.services.meta.Scan(catalog::kHistoryPrefix, "", read));
  return changes;
}

template <const Subject& kSubject>
Status Changes(const Scope& scope, const AddRow& add) {
  TARN_TRY(const std::vector<Change> changes, ReadChanges(scope, kSubject));
  for (const Change& change : changes) {
    add(With(RowOf(scope, kSubject, change.resource),
             {{"change_timestamp", change.time / kMillisecond},
              {"action", change.action},
              {"user_email", change.email}}));
  }
  return Ok();
}

// A row for each minute of each reservation, as it was at that minute's end.
Status Timeline(const Scope& scope, const AddRow& add) {
  constexpr Micros kReach = 180 * kDay;
  TARN_TRY(const std::vector<Change> changes, ReadChanges(scope, kReservations));
  if (changes.empty()) return Ok();
  const Services& services = scope.context.services;
  const Micros now = services.clock.Now();
  const std::string& name = changes[0].resource.name;
  const int64_t lendable =
      CapacityOf(services.resources, name.substr(0, name.rfind("/reservations/"))).lendable;
  std::map<std::string, JsonObject> rows;
  auto next = changes.begin();
  for (Micros minute = std::max(next->time, now - kReach) / kMinute * kMinute; minute <= now;
       minute += kMinute) {
    TARN_CHECK(scope.context.cancellation.Check());
    for (; next != changes.end() && next->time < minute + kMinute; ++next) {
      const Resource& reservation = next->resource;
      const int64_t baseline = IntegerAt(reservation.document, "slotCapacity");
      const bool borrows = !BoolAt(reservation.document, "ignoreIdleSlots");
      rows[reservation.name] =
          With(RowOf(scope, kReservations, reservation),
               {{"reservation_id", ReservationId(reservation.name)},
                {"slots_assigned", baseline},
                {"slots_max_assigned", std::max(baseline, borrows ? lendable : 0)},
                {"is_creation_region", true}});
      if (next->action == "DELETE") rows.erase(reservation.name);
    }
    for (auto& [reservation, row] : rows) {
      row["period_start"] = minute / kMillisecond;
      add(row);
    }
  }
  return Ok();
}

#define TARN_PROJECT_COLUMNS "project_id STRING, project_number INT64, "
#define TARN_SCALING_COLUMNS                                                               \
  "ignore_idle_slots BOOL, slot_capacity INT64, "                                          \
  "autoscale STRUCT<current_slots INT64, max_slots INT64>, edition STRING, "               \
  "labels ARRAY<STRUCT<key STRING, value STRING>>, reservation_group_path ARRAY<STRING>, " \
  "max_slots INT64, scaling_mode STRING"
#define TARN_RESERVATION_COLUMNS                                                 \
  TARN_PROJECT_COLUMNS                                                           \
  "reservation_name STRING, target_job_concurrency INT64, " TARN_SCALING_COLUMNS \
  ", primary_location STRING, secondary_location STRING, "                       \
  "original_primary_location STRING"
#define TARN_COMMITMENT_COLUMNS                                           \
  TARN_PROJECT_COLUMNS                                                    \
  "capacity_commitment_id STRING, commitment_plan STRING, state STRING, " \
  "slot_count INT64, edition STRING, is_flat_rate BOOL, renewal_plan STRING"
#define TARN_ASSIGNMENT_COLUMNS                                      \
  TARN_PROJECT_COLUMNS                                               \
  "assignment_id STRING, reservation_name STRING, job_type STRING, " \
  "assignee_id STRING, assignee_number INT64, assignee_type STRING"
#define TARN_CHANGE_OF(columns) \
  "change_timestamp TIMESTAMP, " columns ", action STRING, user_email STRING"
// Each view has two names.
#define TARN_VIEW(name, columns, produce) \
  {name, View::kRegion, columns, produce}, { name "_BY_PROJECT", View::kRegion, columns, produce }

constexpr View kViews[] = {
    TARN_VIEW("RESERVATIONS", "ddl STRING, " TARN_RESERVATION_COLUMNS, Current<kReservations>),
    TARN_VIEW("CAPACITY_COMMITMENTS", "ddl STRING, " TARN_COMMITMENT_COLUMNS,
              Current<kCommitments>),
    TARN_VIEW("ASSIGNMENTS", "ddl STRING, " TARN_ASSIGNMENT_COLUMNS, Current<kAssignments>),
    TARN_VIEW("RESERVATION_CHANGES", TARN_CHANGE_OF(TARN_RESERVATION_COLUMNS),
              Changes<kReservations>),
    TARN_VIEW(
        "CAPACITY_COMMITMENT_CHANGES",
        TARN_CHANGE_OF(TARN_COMMITMENT_COLUMNS) ", commitment_start_time TIMESTAMP, "
                                                "commitment_end_time TIMESTAMP, failure_status "
                                                "STRUCT<code INT64, message STRING>",
        Changes<kCommitments>),
    TARN_VIEW("ASSIGNMENT_CHANGES", TARN_CHANGE_OF(TARN_ASSIGNMENT_COLUMNS) ", state STRING",
              Changes<kAssignments>),
    TARN_VIEW(
        "RESERVATIONS_TIMELINE",
        "period_start TIMESTAMP, " TARN_PROJECT_COLUMNS
        "reservation_id STRING, reservation_name STRING, slots_assigned INT64, "
        "slots_max_assigned INT64, is_creation_region BOOL, "
        "per_second_details ARRAY<STRUCT<start_time TIMESTAMP, autoscale_current_slots INT64, "
        "autoscale_max_slots INT64, slots_assigned INT64, slots_max_assigned "
        "INT64>>, " TARN_SCALING_COLUMNS,
        Timeline),
};

}  // namespace

std::span<const View> ReservationViews() { return kViews; }

}  // namespace tarn::jobs::metadata
