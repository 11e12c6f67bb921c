// Mixed work for half an hour, to show that nothing grows with time.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "bench/sections.h"
#include "bench/systems.h"

namespace tarn::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kPeriods = 10;
constexpr int kRoundsInPeriod = 360;
constexpr auto kRoundTime = std::chrono::milliseconds(500);
// So the 400 days for which changes are logged have passed within the first three periods.
constexpr Micros kClockStep = 12 * kHour;

// Writes, reads and removals of each kind, which leave as much live data as they found.
void Round(const Server& server, int round) {
  Client client(server);
  client.Query(
      Format("INSERT d.events SELECT CURRENT_DATE(), {} * 1000 + n, FORMAT('kind %d', "
             "MOD(n, 7)) FROM UNNEST(GENERATE_ARRAY(1, 999)) AS n",
             round));
  client.Send(
      "POST", Format("{}/datasets/d/tables/events/insertAll", kApi),
      Format(R"({{"rows": [{{"insertId": "{0}", "json": {{"id": {0}}}}}]}})", round * 1000));
  client.Query(Format("UPDATE d.events SET kind = 'seen' WHERE id = {}001", round));
  client.Query(Format("DELETE d.events WHERE id < {} * 1000", round - 20));
  CheckAnswer("The count", client.Query("SELECT SUM(n) FROM d.kinds"),
              {{std::to_string(std::min(round + 1, 21) * 1000)}});

  const std::string name = Format("t{}", round);
  client.Query(Format("CREATE TABLE d.{} (n INT64)", name));
  client.Load(client.Upload(name, "1\n2\n3\n"), "CSV", name);
  CheckAnswer(
      "The script",
      client.Query(Format("BEGIN TRANSACTION; UPDATE d.{0} SET n = n * 2 WHERE TRUE; COMMIT; "
                          "CREATE TEMP TABLE kept AS FROM d.{0}; DROP TABLE d.{0}; "
                          "SELECT SUM(n) FROM kept",
                          name)),
      {{"12"}});
  client.Download(name);
  client.Remove(name);
  client.Call("POST", "/tarn/v1/clock:advance", {{"microseconds", kClockStep}});
}

double Megabytes(const std::string& folder) {
  double bytes = 0;
  std::error_code gone;  // files come and go meanwhile
  for (fs::recursive_directory_iterator file(folder, gone), end; file != end;
       file.increment(gone)) {
    if (const uintmax_t size = file->file_size(gone); !gone) bytes += static_cast<double>(size);
  }
  return bytes / 1e6;
}

int64_t CountIn(const Server& server, std::string_view folder) {
  return std::distance(fs::directory_iterator(Format("/proc/{}/{}", server.pid(), folder)), {});
}

}  // namespace

void Soak(const Settings& settings) {
  PrintHeading("Half an hour of mixed work", {"Minute", "Memory, MB", "Descriptors", "Threads",
                                              "Disk, MB", "A round, ms", "Its CPU, ms"});
  {
    const Server server(settings.folder, {"--test-clock"});
    Client client(server);
    client.CreateDataset(kDataset);
    client.CreateBucket();
    client.Query(
        "CREATE TABLE d.events (day DATE, id INT64, kind STRING) PARTITION BY day CLUSTER BY kind;"
        "CREATE MATERIALIZED VIEW d.kinds AS SELECT kind, COUNT(*) AS n FROM d.events GROUP BY 1");
    const auto start = std::chrono::steady_clock::now();
    for (int period = 1, round = 0; period <= kPeriods; ++period) {
      std::vector<double> walls;
      const Timing whole = TimeOnce(server.pid(), [&] {
        for (; round < period * kRoundsInPeriod; ++round) {
          std::this_thread::sleep_until(start + round * kRoundTime);
          walls.push_back(TimeOnce(0, [&] { Round(server, round); }).wall);
        }
      });
      std::ranges::sort(walls);
      PrintRow({std::to_string(round * kRoundTime / std::chrono::minutes(1)),
                Figure(server.ResidentMegabytes()), std::to_string(CountIn(server, "fd")),
                std::to_string(CountIn(server, "task")), Figure(Megabytes(settings.folder)),
                Figure(walls[walls.size() / 2]), Figure(whole.cpu / kRoundsInPeriod)});
    }
  }
  fs::remove_all(settings.folder);
}

}  // namespace tarn::bench
