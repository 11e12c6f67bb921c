#include <openssl/evp.h>

#include <filesystem>
#include <fstream>

#include "bench/sections.h"
#include "bench/workload.h"

namespace tarn::bench {
namespace {

constexpr int kWarmRuns = 11;
constexpr std::string_view kChecksum =
    "SELECT COUNT(*), SUM(nights), SUM(price), MAX(note), COUNT(DISTINCT booked_on) FROM d.";

// Times a statement that can run only once, and checks the table that it changes.
void CompareWrite(Arena& arena, const Statement& write, std::string_view table,
                  Comparison& comparison, const std::function<void()>& on_tarn = nullptr) {
  const Timing tarn =
      TimeOnce(arena.pid(), on_tarn ? on_tarn : [&] { arena.tarn().Query(write.tarn); });
  const Timing duckdb = TimeOnce(0, [&] { arena.duckdb().Run(write.duckdb); });
  const std::string checksum = Format("{}{}", kChecksum, table);
  arena.duckdb().Run(checksum);
  CheckAnswer(write.name, arena.tarn().Query(checksum), arena.duckdb().Answer());
  comparison.Add(write.name, tarn, duckdb);
}

void CompareLoad(Arena& arena, const std::string& format, Comparison& comparison) {
  const std::string table = "from_" + ToLower(format);
  const std::string create = Format("CREATE TABLE d.{} AS SELECT * FROM d.bookings LIMIT 0", table);
  arena.tarn().Query(create);
  arena.duckdb().Run(create);
  const std::string file = arena.Export("FROM d.bookings", format);
  const std::string address = arena.tarn().Upload("rows", ReadFile(file));
  const std::string copy = Format("COPY d.{} FROM $${}$$ (FORMAT {}{})", table, file, format,
                                  format == "CSV" ? ", HEADER false" : "");
  CompareWrite(arena, {format == "CSV" ? "Load CSV" : "Load Parquet", "", copy}, table, comparison,
               [&] { arena.tarn().Load(address, format, table); });
}

Statement ForBoth(std::string name, const std::string& sql) { return {std::move(name), sql, sql}; }

// Single-row INSERTs must not slow down as they pile up.
void ManyInserts(Arena& arena, int count) {
  constexpr int kSample = 100;
  arena.tarn().Query("CREATE TABLE d.log (id INT64)");
  int done = 0;
  const auto insert = [&] { arena.tarn().Query(Format("INSERT INTO d.log VALUES ({})", done++)); };
  for (const int until : {kSample, count}) {
    while (done < until - kSample) insert();
    const Timing timing = TimeMedian(arena.pid(), kSample, insert);
    PrintRow({Format("A single-row INSERT, by the {}th", Figure(done)), Figure(timing.wall),
              Figure(timing.cpu)});
  }
  CheckAnswer("INSERT", arena.tarn().Query("SELECT COUNT(*) FROM d.log"), {{std::to_string(done)}});
}

// The same query, before and after a materialized view holds its answer.
void RewrittenAggregate(Arena& arena) {
  const std::string query =
      "SELECT status, COUNT(*), SUM(nights), AVG(price), MAX(guests) FROM d.bookings GROUP BY 1 "
      "ORDER BY 1";
  arena.duckdb().Run(query);
  const auto time = [&](const std::string& name) {
    CheckAnswer(name, arena.tarn().Query(query), arena.duckdb().Answer());
    const Timing timing = TimeMedian(arena.pid(), kWarmRuns, [&] { arena.tarn().Query(query); });
    PrintRow({name, Figure(timing.wall), Figure(timing.cpu)});
  };
  time("An aggregate of the whole table");
  arena.tarn().Query(
      "CREATE MATERIALIZED VIEW d.totals AS SELECT status, channel, COUNT(*) AS n, SUM(nights) AS "
      "nights, "
      "AVG(price) AS price, MAX(guests) AS guests FROM d.bookings GROUP BY 1, 2");
  time("The same, rewritten to read a materialized view");
}

void StreamRows(Arena& arena, int64_t rows, int64_t request_rows) {
  Client& client = arena.tarn();
  client.Query(
      "CREATE OR REPLACE TABLE d.events (id INT64, kind STRING, seen TIMESTAMP, score FLOAT64)");
  std::vector<std::string> bodies;
  for (int64_t first = 0; first < rows; first += request_rows) {
    std::vector<std::string> items;
    for (int64_t id = first; id < std::min(first + request_rows, rows); ++id) {
      items.push_back(
          Format(R"({{"json":{{"id":{},"kind":"kind {}","seen":"2025-03-01 10:{:02}:00",)"
                 R"("score":{}.25}}}})",
                 id, id % 7, id % 60, id % 1000));
    }
    bodies.push_back(Format(R"({{"rows":[{}]}})", Join(items, ",")));
  }
  const std::string table = Format("{}/datasets/d/tables/events", kApi);
  const Timing timing = TimeOnce(arena.pid(), [&] {
    for (const std::string& body : bodies) client.Send("POST", table + "/insertAll", body);
  });
  CheckAnswer("insertAll", client.Query("SELECT COUNT(DISTINCT id) FROM d.events"),
              {{std::to_string(rows)}});
  PrintRate(Format("`insertAll`, {} rows a request", Figure(static_cast<double>(request_rows))),
            static_cast<double>(rows), "rows", timing);
}

// The pages are parsed after the clock stops: that is the client's work.
void PageRows(Arena& arena, int64_t rows) {
  constexpr int64_t kPageRows = 50'000;
  std::vector<std::string> pages;
  const Timing timing = TimeOnce(arena.pid(), [&] {
    for (int64_t first = 0; first < rows; first += kPageRows) {
      pages.push_back(arena.tarn().Send(
          "GET", Format("{}/datasets/d/tables/events/data?startIndex={}&maxResults={}", kApi, first,
                        kPageRows)));
    }
  });
  size_t received = 0;
  for (const std::string& page : pages) {
    const Result<JsonObject> parsed = ParseJsonObject(page);
    received += parsed.ok() ? ArrayAt(*parsed, "rows").size() : 0;
  }
  CheckAnswer("Paging", {{std::to_string(received)}}, {{std::to_string(rows)}});
  PrintRate("`tabledata.list`, 50,000 rows a page", static_cast<double>(rows), "rows", timing);
}

void MoveObjects(Arena& arena, size_t bytes, int small_objects) {
  Client& client = arena.tarn();
  std::string content(bytes, '\0');
  for (size_t i = 0; i < bytes; ++i) content[i] = static_cast<char>(i * i >> 11);
  const double megabytes = static_cast<double>(bytes) / 1e6;
  const std::string size = Figure(megabytes) + " MB";
  const auto time = [&](const std::function<void()>& action) {
    return TimeMedian(arena.pid(), 3, action);
  };
  PrintRate("Upload of " + size, megabytes, "MB", time([&] { client.Upload("large", content); }));
  PrintRate("Download of " + size, megabytes, "MB", time([&] { client.Download("large"); }));
  if (client.Download("large") != content) Fail("The download differs from the upload");

  const std::string file = arena.folder() + "/original";
  std::ofstream(file, std::ios::binary) << content;
  PrintRate("*Floor: a synced copy of such a file*", megabytes, "MB", TimeMedian(0, 3, [&] {
              std::filesystem::remove(file + ".copy");
              std::filesystem::copy_file(file, file + ".copy");
              SyncFile(file + ".copy");
            }));
  PrintRate("*Floor: its MD5, which an upload's answer must give*", megabytes, "MB",
            TimeMedian(0, 3, [&] {
              std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
              EVP_Digest(content.data(), content.size(), digest.data(), nullptr, EVP_md5(),
                         nullptr);
            }));
  PrintRate("Uploads of 1 kB, one after another", small_objects, "objects",
            TimeOnce(arena.pid(), [&] {
              for (int i = 0; i < small_objects; ++i) {
                client.Upload(Format("small-{}", i), std::string_view(content).substr(i, 1000));
              }
            }));
}

}  // namespace

void Queries(std::string_view text, int64_t rows, const Settings& settings) {
  const Workload workload = ParseWorkload(text, rows);
  Arena arena(workload, settings.folder, settings.keep);
  Timing tarn_first;
  Timing duckdb_first;
  Comparison table(workload.title);
  for (const Statement& query : workload.queries) {
    if (!settings.Wants(query.name)) continue;
    tarn_first += TimeOnce(arena.pid(), [&] { arena.tarn().Query(query.tarn); });
    duckdb_first += TimeOnce(0, [&] { arena.duckdb().Run(query.duckdb); });
    arena.Compare(query, kWarmRuns, table);
  }
  table.PrintMean();
  table.Add("*All of them, on their first run after a restart*", tarn_first, duckdb_first);
}

void Writes(const Settings& settings) {
  Arena arena(settings.folder);
  arena.Fill(ParseWorkload(kBookingsWorkload, settings.rows));
  // So that the statements are timed, and not the first reading of their columns.
  const std::string touch = "SELECT MAX(booking_id), MAX(customer_id), MAX(guests) FROM d.bookings";
  arena.tarn().Query(touch);
  arena.duckdb().Run(touch);

  Comparison table(Format("Writes, {} rows", Figure(static_cast<double>(settings.rows))));
  CompareLoad(arena, "CSV", table);
  CompareLoad(arena, "PARQUET", table);
  CompareWrite(arena,
               ForBoth("CREATE AS SELECT",
                       "CREATE TABLE d.kept AS SELECT * FROM d.bookings WHERE guests < 4"),
               "kept", table);
  const std::string merge =
      "MERGE INTO d.bookings AS b USING (SELECT booking_id + 1 AS id, booked_on FROM d.kept "
      "ORDER BY customer_id, id LIMIT 10000) AS c ON b.booking_id = c.id "
      "WHEN MATCHED THEN UPDATE SET nights = b.nights + 1 "
      "WHEN NOT MATCHED THEN INSERT (booking_id, booked_on) VALUES (c.id, c.booked_on)";
  for (const Statement& write :
       {ForBoth("UPDATE of 1%", Format("UPDATE d.bookings SET price = price + 5 "
                                       "WHERE customer_id < {}",
                                       settings.rows / 1000)),
        ForBoth("MERGE of 10,000 rows", merge),
        ForBoth("DELETE of 1%", Format("DELETE FROM d.bookings WHERE customer_id >= {}",
                                       settings.rows / 1000 * 99))}) {
    CompareWrite(arena, write, "bookings", table);
  }

  PrintHeading("Clones, materialized views and small writes", {"", "Wall, ms", "Server's CPU, ms"});
  const Timing clone = TimeMedian(arena.pid(), 5, [&, number = 0]() mutable {
    arena.tarn().Query(Format("CREATE TABLE d.clone{} CLONE d.bookings", number++));
  });
  CheckAnswer("A clone", arena.tarn().Query(Format("{}clone0", kChecksum)),
              arena.duckdb().Answer());
  PrintRow({"A clone of that table", Figure(clone.wall), Figure(clone.cpu)});
  RewrittenAggregate(arena);
  ManyInserts(arena, static_cast<int>(std::max<int64_t>(settings.rows / 1000, 200)));
}

void Transfers(const Settings& settings) {
  Arena arena(settings.folder);
  PrintHeading("Rows and objects over HTTP", {"", "Rate", "Wall, ms", "Server's CPU, ms"});
  for (const int64_t request_rows : {500, 5000})
    StreamRows(arena, settings.rows / 10, request_rows);
  PageRows(arena, settings.rows / 10);
  MoveObjects(arena, settings.rows * 20, static_cast<int>(settings.rows / 5000));
}

}  // namespace tarn::bench
