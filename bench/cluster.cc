// The workloads' queries on a cluster of two workers on this machine, beside the local engine.
// With TARN_CLUSTER set, the server uses that cluster instead.
#include <cstdlib>

#include "bench/sections.h"
#include "bench/workload.h"

namespace tarn::bench {
namespace {

constexpr int kRuns = 3;

struct Placed {
  Rows rows;
  double milliseconds = 0;
  JsonObject placement;
};

Placed Run(Client& client, const std::string& sql, std::string_view where) {
  JsonObject request{{"query", sql}, {"useQueryCache", false}, {"timeoutMs", 200'000}};
  request["connectionProperties"].emplace_array().emplace_back(
      JsonObject{{"key", "placement"}, {"value", where}});
  JsonObject reply;
  Placed placed;
  placed.milliseconds =
      TimeOnce(0, [&] { reply = client.Call("POST", Format("{}/queries", kApi), request); }).wall;
  for (const Json& row : ArrayAt(reply, "rows")) {
    Row& cells = placed.rows.emplace_back();
    for (const Json& cell : ArrayAt(row.as_object(), "f")) {
      const Json& value = cell.at("v");
      cells.emplace_back(value.is_null() ? "NULL" : value.as_string().c_str());
    }
  }
  const JsonObject job = client.Call(
      "GET", Format("{}/jobs/{}", kApi, StringAt(ObjectAt(reply, "jobReference"), "jobId")));
  placed.placement = ObjectAt(ObjectAt(ObjectAt(job, "statistics"), "query"), "placement");
  return placed;
}

// Whether it ran on the cluster. The first run there also exports the columns that it reads.
bool Compare(Client& client, const Statement& query) {
  Placed local = Run(client, query.tarn, "local");
  for (int run = 1; run < kRuns; ++run) local = Run(client, query.tarn, "local");
  const Placed first = Run(client, query.tarn, "cluster");
  if (StringAt(first.placement, "ranOn") != "CLUSTER") {
    PrintRow({query.name, Figure(local.milliseconds),
              std::string(StringAt(first.placement, "reason")), ""});
    return false;
  }
  CheckAnswer(query.name, first.rows, local.rows);
  PrintRow({query.name, Figure(local.milliseconds), Figure(first.milliseconds),
            Figure(Run(client, query.tarn, "cluster").milliseconds)});
  return true;
}

}  // namespace

void Distributed(const Settings& settings) {
  Arena arena(settings.folder);
  if (std::getenv("TARN_CLUSTER") == nullptr) {
    RunTarn({"cluster", "up", "--workers=2", "--data-dir", arena.folder() + "/tarn"});
  }
  for (const std::string_view text : {kBookingsWorkload, kTaxiWorkload, kVisitsWorkload,
                                      kParcelsWorkload, kTpchWorkload, kFunctionsWorkload}) {
    const Workload workload = ParseWorkload(text, settings.rows);
    arena.Fill(workload);
    PrintHeading(workload.title, {"Query", "Local, ms", "Cluster, first run", "Cluster, again"});
    int wanted = 0;
    int sent = 0;
    for (const Statement& query : workload.queries) {
      if (!settings.Wants(query.name)) continue;
      ++wanted;
      sent += Compare(arena.tarn(), query) ? 1 : 0;
    }
    PrintRow(
        {"**Ran on the cluster, with the same rows**", "", Format("{} of {}", sent, wanted), ""});
  }
}

}  // namespace tarn::bench
