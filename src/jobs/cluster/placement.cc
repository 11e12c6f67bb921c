#include "jobs/cluster/placement.h"

#include <algorithm>

#include "base/system.h"
#include "jobs/cluster/remote_query.h"
#include "jobs/slots/slots.h"
#include "sql/tree_walk.h"

namespace tarn::jobs {
namespace {

constexpr size_t kLongestLoggedMessage = 2000;

// What a class of Spark's errors means.
struct Cause {
  std::string_view error_class;  // how it starts
  std::string_view reason;
  std::string_view query_error;  // BigQuery's words, if the query is certainly at fault
};

constexpr std::string_view kUnfitValue =
    "it met a value that Spark does not compute as BigQuery does";
constexpr std::string_view kUnplanned = "Spark cannot plan one of its subqueries";

constexpr Cause kCauses[] = {
    {"UNAVAILABLE", "the cluster could not be reached"},
    {"UNAUTHENTICATED", "the cluster refused Tarn's token"},
    {"NO_WORKERS", "the cluster had no worker for it"},
    {"FAILED_READ_FILE", "the workers could not read its files"},
    {"PATH_NOT_FOUND", "the workers could not read its files"},
    {"UNSUPPORTED_SUBQUERY", kUnplanned},
    {"DIVIDE_BY_ZERO", "it divided by zero on the cluster", "division by zero"},
    {"REMAINDER_BY_ZERO", "it divided by zero on the cluster", "division by zero"},
    {"SCALAR_SUBQUERY_TOO_MANY_ROWS", "a scalar subquery gave several rows on the cluster",
     "Scalar subquery produced more than one element"},
    {"INVALID_ARRAY_INDEX", "it read past the end of an array on the cluster",
     "Array index is out of bounds"},
    {"USER_RAISED_EXCEPTION", kUnfitValue},
    {"ARITHMETIC_OVERFLOW", kUnfitValue},
    {"NUMERIC_VALUE_OUT_OF_RANGE", kUnfitValue},
    {"CAST_", kUnfitValue},
    {"MALFORMED_RECORD", kUnfitValue},
    {"VARIANT_", kUnfitValue},
};

// Spark's message may quote rows, so the job never shows it. The log has those of unknown causes.
Cause CauseOf(const Context& context, const Error& error) {
  for (const Cause& cause : kCauses) {
    if (error.message.find(Format("[{}", cause.error_class)) != std::string::npos) return cause;
  }
  Log(Severity::kWarning, Format("Job {} failed on the cluster: {}", context.job_id,
                                 error.message.substr(0, kLongestLoggedMessage)));
  return {.reason = "the cluster failed to run it, as the server's log describes"};
}

// Workers would get the column as it is stored.
bool ReadsMaskedColumn(const Context& context, const sql::RelationPtr& relation) {
  bool found = false;
  sql::Walk(relation, {.relation = [&](const sql::RelationPtr& part) {
              const auto* scan = part->As<sql::TableScan>();
              found =
                  found || (scan != nullptr && std::ranges::any_of(scan->fields, [&](size_t field) {
                              return context.masked_columns.contains({scan->table->name, field});
                            }));
            }});
  return found;
}

// The job's connection property: "local", "cluster" or empty.
std::string_view RequestedPlacement(const Context& context) {
  for (const Json& property : ArrayAt(context.configuration, "connectionProperties")) {
    if (EqualsIgnoreCase(StringAt(property.get_object(), "key"), "placement")) {
      return StringAt(property.get_object(), "value");
    }
  }
  return {};
}

// The error says why it stays here.
Result<engine::spark::Query> Qualify(const Context& context, const ClusterLink& link,
                                     const sql::RelationPtr& relation, int64_t bytes) {
  const std::string_view requested = RequestedPlacement(context);
  if (requested == "local") return Invalid("the job asked for that");
  if (requested.empty() && bytes < link.min_bytes()) {
    return Invalid("it reads fewer than {} bytes", link.min_bytes());
  }
  if (ReadsMaskedColumn(context, relation)) return Invalid("it reads a masked column");
  return engine::spark::Lower(relation, "t" + RandomHex(16));
}

void Report(JsonObject& statistics, bool on_cluster, std::string_view why) {
  statistics["placement"] = {{"ranOn", on_cluster ? "CLUSTER" : "LOCAL"},
                             {"reason", Format("The query ran {} because {}.",
                                               on_cluster ? "on the cluster" : "locally", why)}};
}

}  // namespace

Result<engine::Profile> RunPlaced(Context& context, const sql::RelationPtr& relation, int64_t bytes,
                                  const BatchSink& sink, JsonObject& statistics) {
  const std::shared_ptr<ClusterLink> link = context.services.cluster.link();
  if (!link) {
    if (RequestedPlacement(context) == "cluster") Report(statistics, false, "there is no cluster");
    return RunInSlots(context, relation, sink);
  }
  const Result<engine::spark::Query> query = Qualify(context, *link, relation, bytes);
  if (!query.ok()) {
    Report(statistics, false, query.error().message);
    return RunInSlots(context, relation, sink);
  }
  const Result<RemoteResult> result = RunRemotely(context, *link, *query);
  TARN_CHECK(context.cancellation.Check());
  if (result.ok()) {
    Report(statistics, true,
           RequestedPlacement(context).empty()
               ? Format("it reads at least {} bytes", link->min_bytes())
               : "the job asked for that");
    TARN_CHECK(result->Deliver(relation->columns, context.cancellation, sink));
    return engine::Profile{.cpu_time = result->local_cpu_time};
  }
  const Cause cause = CauseOf(context, result.error());
  Report(statistics, false, cause.reason);
  Result<engine::Profile> profile = RunInSlots(context, relation, sink);
  // Where the query is too large to reach its own error here, the cluster's stands.
  if (!profile.Is(Reason::kResourcesExceeded) || cause.query_error.empty()) return profile;
  return QueryError("{}", cause.query_error);
}

}  // namespace tarn::jobs
