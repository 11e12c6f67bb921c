// How reservations share the machine, and how soon a function acts on an upload.
#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "bench/sections.h"
#include "bench/systems.h"

namespace tarn::bench {
namespace {

constexpr auto kSettle = std::chrono::milliseconds(500);
constexpr auto kMeasure = std::chrono::seconds(5);
constexpr std::string_view kSlots = "/v1/projects/bench/locations/us/reservations";

// It would run for many minutes.
constexpr std::string_view kLongQuery = R"(
SELECT SUM(FARM_FINGERPRINT(FORMAT('%d', n * k)) & 1)
FROM bench.d.numbers, UNNEST(GENERATE_ARRAY(n, n + 999)) AS k)";

constexpr std::string_view kFunction = R"(
import functions_framework
from google.cloud import bigquery

client = bigquery.Client()
LOAD = bigquery.LoadJobConfig(write_disposition="WRITE_TRUNCATE_DATA")
MERGE = """MERGE d.stock USING d.counted ON stock.item = counted.item
WHEN MATCHED THEN UPDATE SET held = counted.held WHEN NOT MATCHED THEN INSERT ROW"""

@functions_framework.cloud_event
def main(event):
    uri = "gs://{bucket}/{name}".format(**event.data)
    client.load_table_from_uri(uri, "d.counted", job_config=LOAD).result()
    client.query(MERGE).result()
)";

// Long queries in one project, until it is stopped.
class Load {
 public:
  Load(const Server& server, std::string_view project, int queries)
      : client_(server), jobs_(Format("/bigquery/v2/projects/{}/jobs", project)) {
    const JsonObject job{
        {"configuration", JsonObject{{"query", JsonObject{{"query", kLongQuery}}}}}};
    while (std::ssize(ids_) < queries) {
      ids_.emplace_back(
          StringAt(ObjectAt(client_.Call("POST", jobs_, job), "jobReference"), "jobId"));
    }
  }

  // The CPU time that they have had so far, in milliseconds.
  double SlotMs() {
    int64_t total = 0;
    for (const std::string& id : ids_) {
      const JsonObject job = client_.Call("GET", Format("{}/{}", jobs_, id));
      if (StringAt(ObjectAt(job, "status"), "state") != "RUNNING") Fail("A long query has ended");
      total += IntegerAt(ObjectAt(job, "statistics"), "totalSlotMs");
    }
    return static_cast<double>(total);
  }

  void Stop() {
    for (const std::string& id : ids_) client_.Call("POST", Format("{}/{}/cancel", jobs_, id));
    std::this_thread::sleep_for(kSettle);
  }

 private:
  Client client_;
  std::string jobs_;
  std::vector<std::string> ids_;
};

// The CPU time that each gets in the same few seconds.
std::vector<double> Race(std::initializer_list<Load*> loads) {
  std::this_thread::sleep_for(kSettle);
  std::vector<double> times;
  for (Load* load : loads) times.push_back(-load->SlotMs());
  std::this_thread::sleep_for(kMeasure);
  for (size_t i = 0; Load* load : loads) times[i++] += load->SlotMs();
  for (Load* load : loads) load->Stop();
  return times;
}

void Reserve(Client& client, std::string_view name, int slots) {
  client.Call("POST", Format("{}?reservationId={}", kSlots, name), {{"slotCapacity", slots}});
  client.Call("POST", Format("{}/{}/assignments", kSlots, name),
              {{"assignee", Format("projects/{}-team", name)}, {"jobType", "QUERY"}});
}

void Reservations(const Server& server, Client& client) {
  Reserve(client, "small", 100);
  Reserve(client, "large", 300);
  for (const auto& [in_small, in_large] : {std::pair(2, 2), std::pair(6, 1)}) {
    Load small(server, "small-team", in_small);
    Load large(server, "large-team", in_large);
    const std::vector<double> times = Race({&small, &large});
    PrintRow({Format("CPU time of 100 slots with {} long queries, to 300 slots with {}", in_small,
                     in_large),
              "1 : " + Figure(times[1] / times[0])});
  }
  const auto alone = [&] {
    Load small(server, "small-team", 2);
    return Race({&small})[0];
  };
  const double borrowing = alone();
  client.Call("PATCH", Format("{}/small", kSlots), {{"ignoreIdleSlots", true}});
  PrintRow({"CPU time of the 100 slots alone with `ignore_idle_slots`, to that without",
            Figure(alone() / borrowing)});
}

void ShortBesideLong(const Server& server, Client& client, int64_t rows) {
  for (const int64_t scanned : {rows / 100, rows}) {
    const std::string query = Format(
        "SELECT COUNT(*) FROM (SELECT DISTINCT MOD(n * n, 1000) FROM d.numbers WHERE n <= {})",
        scanned);
    const auto time = [&] {
      return TimeMedian(server.pid(), 21,
                        [&] { CheckAnswer("Squares", client.Query(query), {{"159"}}); })
          .wall;
    };
    const double alone = time();
    Load others(server, "bench", 8);
    std::this_thread::sleep_for(kMeasure / 2);
    const double beside = time();
    others.Stop();
    PrintRow({Format("A query of {} ms, beside eight long ones", Figure(alone)),
              Format("{} ms, or {}×", Figure(beside), Figure(beside / alone))});
  }
}

void UploadToMergedRow(const Settings& settings, Client& client) {
  client.CreateBucket();
  client.Query(
      "CREATE TABLE d.stock (item STRING, held INT64); CREATE TABLE d.counted LIKE d.stock");
  const std::string source = settings.folder + "/function";
  std::filesystem::create_directory(source);
  SyncFile(source + "/main.py", kFunction);
  RunTarn({"functions", "deploy", "main", "--data-dir=" + settings.folder, "--runtime=python311",
           "--source=" + source, Format("--trigger-bucket={}", kBucket), "--max-instances=1"});
  int held = 0;
  const auto upload = [&] {
    const Micros deadline = SteadyNow() + kMinute;
    client.Upload("count.csv", Format("rope,{}\n", ++held));
    while (client.Query("SELECT held FROM d.stock") != Rows{{std::to_string(held)}}) {
      if (SteadyNow() > deadline) Fail("The function did not merge the upload");
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  upload();
  PrintRow({"From an upload to its merged row, through a warm Python function",
            Figure(TimeMedian(0, 21, upload).wall) + " ms"});
}

}  // namespace

void Automation(const Settings& settings) {
  PrintHeading("Reservations and functions", {"", "Measured"});
  {
    const Server server(settings.folder);
    Client client(server);
    client.CreateDataset(kDataset);
    const int64_t rows = std::max<int64_t>(settings.rows / 2, 1'000'000);
    client.Query(
        Format("CREATE TABLE d.numbers AS SELECT a * 1000 + b AS n FROM "
               "UNNEST(GENERATE_ARRAY(0, {})) AS a, UNNEST(GENERATE_ARRAY(1, 1000)) AS b",
               rows / 1000 - 1));
    if (settings.Wants("reservations")) Reservations(server, client);
    if (settings.Wants("short")) ShortBesideLong(server, client, rows);
    if (settings.Wants("upload")) UploadToMergedRow(settings, client);
  }
  std::filesystem::remove_all(settings.folder);
}

}  // namespace tarn::bench
