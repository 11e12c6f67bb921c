#include <algorithm>
#include <filesystem>
#include <future>

#include "bench/sections.h"
#include "bench/workload.h"

namespace tarn::bench {
namespace {

constexpr int kRuns = 500;
constexpr std::string_view kShop = R"(-- Shop
-- table shops
CREATE TABLE d.shops (id INT64, town STRING)
-- duckdb
SELECT i AS id, 'town ' || i % 5 AS town FROM range(20) t(i)
-- table sales
CREATE TABLE d.sales (id INT64, shop INT64, amount INT64)
-- duckdb
SELECT i AS id, pick(i, 0, 20) AS shop, pick(i, 1, 500) AS amount FROM range($rows) t(i)
-- query join
SELECT town, COUNT(*), SUM(amount) FROM d.sales JOIN d.shops ON shop = shops.id
WHERE amount > 10 GROUP BY town ORDER BY town
)";

void PrintTiming(const std::string& what, Timing timing) {
  PrintRow({what, Figure(timing.wall) + " ms", timing.cpu > 0 ? Figure(timing.cpu) + " ms" : ""});
}

// The query has to be planned, so the engine has started too.
void FirstQuery(const Server& server) {
  CheckAnswer("The first query", Client(server).Query("SELECT SUM(x) FROM UNNEST([1, 2]) AS x"),
              {{"3"}});
}

void Launch(const std::string& what, const std::string& data_folder) {
  std::vector<double> walls;
  for (int run = 0; run < 5; ++run) {
    std::optional<Server> server;
    walls.push_back(TimeOnce(0, [&] { FirstQuery(server.emplace(data_folder)); }).wall);
  }
  std::ranges::sort(walls);
  PrintTiming("Launch to first answer, " + what, {walls[walls.size() / 2]});
}

JsonObject TableResource(const std::string& name) {
  const JsonArray fields = {JsonObject{{"name", "id"}, {"type", "INTEGER"}},
                            JsonObject{{"name", "name"}, {"type", "STRING"}},
                            JsonObject{{"name", "score"}, {"type", "FLOAT"}}};
  return {{"tableReference", JsonObject{{"tableId", name}}},
          {"schema", JsonObject{{"fields", fields}}}};
}

// Runs `action(client, number)` for each number below `count`, on `clients` connections at once.
void InParallel(const Server& server, int clients, int count,
                const std::function<void(Client&, int)>& action) {
  std::vector<std::future<void>> running;
  for (int first = 0; first < clients; ++first) {
    running.push_back(std::async(std::launch::async, [&, first] {
      Client client(server);
      for (int number = first; number < count; number += clients) action(client, number);
    }));
  }
  for (std::future<void>& client : running) client.get();
}

void StartUp(const Settings& settings) {
  const auto tables = static_cast<int>(std::min<int64_t>(settings.rows / 1000, 10'000));
  Launch("ephemeral", "");
  {
    const Server server(settings.folder);
    FirstQuery(server);
    PrintRow({"Idle memory, after one query", Figure(server.ResidentMegabytes()) + " MB", ""});
    Client(server).CreateDataset(kDataset);
    InParallel(server, 16, tables, [](Client& client, int number) {
      client.Call("POST", Format("{}/datasets/{}/tables", kApi, kDataset),
                  TableResource(Format("t{}", number)));
    });
  }
  Launch(Format("with {} tables", Figure(tables)), settings.folder);
  std::filesystem::remove_all(settings.folder);
}

void Cycle(Client& client) {
  std::vector<std::string> rows;
  for (int id = 0; id < 100; ++id) rows.push_back(Format("({0}, 'name {1}', {0}.5)", id, id % 4));
  client.CreateDataset("test");
  client.Call("POST", Format("{}/datasets/test/tables", kApi), TableResource("t"));
  client.Query("INSERT INTO test.t (id, name, score) VALUES " + Join(rows, ", "));
  CheckAnswer("A count", client.Query("SELECT COUNT(*) FROM test.t"), {{"100"}});
  CheckAnswer("A lookup", client.Query("SELECT name FROM test.t WHERE id = 42"), {{"name 2"}});
  CheckAnswer("A group",
              client.Query("SELECT name, MAX(score) FROM test.t GROUP BY name ORDER BY 2 LIMIT 1"),
              {{"name 0", "96.5"}});
  client.Send("DELETE", Format("{}/datasets/test?deleteContents=true", kApi));
}

void TimeCycle(const std::string& what, const Server& server) {
  Client client(server);
  PrintTiming("A test's cycle, " + what, TimeMedian(server.pid(), 50, [&] { Cycle(client); }));
}

void ManyClients(const Server& server, int queries) {
  constexpr int kRounds = 10;
  const auto lookups = [&](int count) {
    InParallel(server, 16, count, [](Client& client, int number) {
      const std::string id = std::to_string(number % 1000);
      CheckAnswer("A lookup", client.Query("SELECT id FROM d.sales WHERE id = " + id), {{id}});
    });
  };
  const Timing timing = TimeOnce(server.pid(), [&] { lookups(queries); });
  PrintRow({"Sixteen clients, each query a lookup",
            Figure(queries / timing.wall * 1000) + " a second",
            Figure(timing.cpu / queries) + " ms"});
  for (int round = 1; round <= kRounds; ++round) {
    if (round > 1) lookups(queries);
    if (round != 1 && round != kRounds / 2 && round != kRounds) continue;
    PrintRow({Format("Memory after {} of them", Figure(queries * round)),
              Figure(server.ResidentMegabytes()) + " MB", ""});
  }
}

// Dropped tables can be brought back for a week, but need no memory meanwhile.
void ManyDroppedTables(int tables) {
  const Server server("");
  Client(server).CreateDataset(kDataset);
  for (int round = 1; round <= 2; ++round) {
    InParallel(server, 2, tables, [&](Client& client, int number) {
      client.Query(Format("CREATE TABLE d.t{0}_{1} AS SELECT 1 AS id; DROP TABLE d.t{0}_{1}", round,
                          number));
    });
    PrintRow({Format("Memory after making and dropping {} tables", Figure(tables * round)),
              Figure(server.ResidentMegabytes()) + " MB", ""});
  }
}

}  // namespace

void SmallWork(const Settings& settings) {
  PrintHeading("Start-up and small queries", {"", "Wall", "Server's CPU"});
  StartUp(settings);

  Arena arena(settings.folder);
  const Workload shop = ParseWorkload(kShop, 1000);
  arena.Fill(shop);
  arena.Restart();
  Client& client = arena.tarn();
  const auto time = [&](const std::function<void()>& action) {
    return TimeMedian(arena.pid(), kRuns, action);
  };
  PrintTiming("*Floor: an empty HTTP reply*", time([&] { client.Send("GET", "/healthz"); }));
  PrintTiming("`SELECT 1`", time([&] { CheckAnswer("One", client.Query("SELECT 1"), {{"1"}}); }));
  const std::string& join = shop.queries[0].tarn;
  PrintTiming("A small join", time([&] { client.Query(join); }));
  PrintTiming("*The same on DuckDB, in process*",
              TimeMedian(0, kRuns, [&] { arena.duckdb().Run(join); }));
  CheckAnswer("The small join", client.Query(join), arena.duckdb().Answer());

  TimeCycle("ephemeral", Server(""));
  TimeCycle("durable", arena.server());
  PrintTiming("*Floor: one file sync*",
              TimeMedian(0, 50, [&] { SyncFile(arena.folder() + "/synced", "row"); }));
  ManyClients(arena.server(), static_cast<int>(settings.rows / 1000));
  ManyDroppedTables(static_cast<int>(settings.rows / 2000));
}

}  // namespace tarn::bench
