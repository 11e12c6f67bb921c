// Times each feature at a usual size and at ten times that.
#include <filesystem>

#include "bench/sections.h"
#include "bench/systems.h"

namespace tarn::bench {
namespace {

constexpr int kFactor = 10;
// Growth up to this many times that of the work is put down to caches and noise.
constexpr double kTolerance = 2.5;

// A fresh durable server, with a dataset and a bucket.
class Subject {
 public:
  Subject(const std::string& folder, int size)
      : n(size), folder_(folder), server_(folder + "/tarn"), client_(server_) {
    client_.CreateDataset(kDataset);
    client_.CreateBucket();
  }

  const int n;
  Client& client() { return client_; }
  pid_t pid() const { return server_.pid(); }

  // `text` for each number below n, which takes the place of {0}.
  std::string Each(std::string_view text, std::string_view separator) const {
    std::vector<std::string> parts;
    for (int i = 0; i < n; ++i) parts.push_back(FormatArgs(text, fmt::make_format_args(i)));
    return Join(parts, separator);
  }
  void Run(const std::string& sql) { client_.Query(sql); }
  void RunEach(std::string_view sql) {
    for (int i = 0; i < n; ++i) Run(FormatArgs(sql, fmt::make_format_args(i)));
  }
  // Runs a query that must give `expected` alone.
  void Expect(const std::string& sql, int64_t expected) {
    CheckAnswer(sql, client_.Query(sql), {{std::to_string(expected)}});
  }
  void Get(const std::string& path) { client_.Send("GET", path); }
  void BackUp() {
    std::filesystem::remove_all(folder_ + "/backup");
    RunTarn({"backup", "--data-dir", folder_ + "/tarn", folder_ + "/backup"});
  }

 private:
  std::string folder_;
  Server server_;
  Client client_;
};

struct Action {
  std::string_view name;
  bool linear;  // its work grows with the size; or else it stays the same
  void (*run)(Subject&);
};

struct Scenario {
  std::string_view unit;
  int size;
  void (*prepare)(Subject&);
  std::vector<Action> actions;
};

std::string Path(std::string_view rest) { return Format("{}/{}", kApi, rest); }
std::string Numbers(int count) { return Format("UNNEST(GENERATE_ARRAY(1, {})) AS id", count); }

Scenario ManyTables() {
  return {
      "tables",
      200,
      [](Subject& s) { s.RunEach("CREATE TABLE d.t_{0} AS SELECT {0} AS id, 'a' AS name"); },
      {{"List a page of tables", false,
        [](Subject& s) { s.Get(Path("datasets/d/tables?maxResults=50")); }},
       {"Query one table", false, [](Subject& s) { s.Expect("SELECT id FROM d.t_7", 7); }},
       {"Make and drop a table", false,
        [](Subject& s) { s.Run("CREATE TABLE d.extra (id INT64); DROP TABLE d.extra"); }},
       {"INFORMATION_SCHEMA.TABLES", true,
        [](Subject& s) { s.Expect("SELECT COUNT(ddl) FROM d.INFORMATION_SCHEMA.TABLES", s.n); }},
       {"INFORMATION_SCHEMA.COLUMNS", true,
        [](Subject& s) { s.Expect("SELECT COUNT(*) / 2 FROM d.INFORMATION_SCHEMA.COLUMNS", s.n); }},
       {"A wildcard table", true,
        [](Subject& s) { s.Expect("SELECT COUNT(DISTINCT id) FROM `d.t_*`", s.n); }},
       {"A backup", true, [](Subject& s) { s.BackUp(); }}}};
}

Scenario ManyJobs() {
  return {"jobs",
          1000,
          [](Subject& s) { s.RunEach("SELECT {0}"); },
          {{"List a page of jobs", false, [](Subject& s) { s.Get(Path("jobs?maxResults=50")); }},
           {"Run one more job", false, [](Subject& s) { s.Expect("SELECT 1", 1); }},
           {"INFORMATION_SCHEMA.JOBS", true, [](Subject& s) {
              s.Run("SELECT SUM(total_slot_ms) FROM `region-us`.INFORMATION_SCHEMA.JOBS");
            }}}};
}

Scenario ManyObjects() {
  const auto prepare = [](Subject& s) {
    for (int i = 0; i < s.n; ++i) s.client().Upload(Format("in/{}.csv", i), Format("{}\n", i));
    s.Run(
        Format("CREATE EXTERNAL TABLE d.files (id INT64) "
               "OPTIONS (format = 'CSV', uris = ['gs://{}/in/*'])",
               kBucket));
  };
  return {"objects",
          200,
          prepare,
          {{"List a page of objects", false,
            [](Subject& s) { s.Get(Format("/storage/v1/b/{}/o?maxResults=50", kBucket)); }},
           {"List the folders of a bucket", false,
            [](Subject& s) { s.Get(Format("/storage/v1/b/{}/o?delimiter=/", kBucket)); }},
           {"An external table", true,
            [](Subject& s) { s.Expect("SELECT COUNT(DISTINCT id) FROM d.files", s.n); }},
           {"A load", true, [](Subject& s) {
              s.Run(
                  Format("LOAD DATA OVERWRITE d.loaded (id INT64) "
                         "FROM FILES (format = 'CSV', uris = ['gs://{}/in/*'])",
                         kBucket));
            }}}};
}

Scenario ManyPartitions() {
  const auto prepare = [](Subject& s) {
    s.Run(
        Format("CREATE TABLE d.t PARTITION BY day AS "
               "SELECT DATE '2010-01-01' + MOD(id, {}) AS day, id FROM {}",
               s.n, Numbers(s.n * 100)));
  };
  return {
      "partitions",
      365,
      prepare,
      {{"Query one partition", true,
        [](Subject& s) { s.Expect("SELECT COUNT(id) FROM d.t WHERE day = '2010-02-01'", 100); }},
       {"Query every partition", true, [](Subject& s) { s.Run("SELECT SUM(id) FROM d.t"); }},
       {"Update one partition", true,
        [](Subject& s) { s.Run("UPDATE d.t SET id = id + 1 WHERE day = '2010-02-02'"); }},
       {"INFORMATION_SCHEMA.PARTITIONS", true,
        [](Subject& s) { s.Expect("SELECT COUNT(*) FROM d.INFORMATION_SCHEMA.PARTITIONS", s.n); }},
       {"A copy", true, [](Subject& s) { s.Run("CREATE OR REPLACE TABLE d.u COPY d.t"); }}}};
}

Scenario ManyColumns() {
  return {
      "columns",
      200,
      [](Subject& s) {
        s.Run(Format("CREATE TABLE d.t AS SELECT {} FROM {}", s.Each("id + {0} AS c{0}", ", "),
                     Numbers(100)));
      },
      {{"Query one column", true, [](Subject& s) { s.Expect("SELECT MIN(c7) FROM d.t", 8); }},
       {"Query every column", true, [](Subject& s) { s.Run("SELECT * FROM d.t LIMIT 10"); }},
       {"Sum every column", true,
        [](Subject& s) { s.Run(Format("SELECT {} FROM d.t", s.Each("SUM(c{0})", ", "))); }},
       {"Update a row", true, [](Subject& s) { s.Run("UPDATE d.t SET c1 = 0 WHERE c0 = 5"); }},
       {"Read the table's schema", true, [](Subject& s) { s.Get(Path("datasets/d/tables/t")); }}}};
}

Scenario LongText() {
  return {
      "parts",
      100,
      [](Subject& s) { s.Run("CREATE TABLE d.t AS SELECT id FROM " + Numbers(10)); },
      {{"A script of statements", true,
        [](Subject& s) { s.Run("DECLARE x INT64 DEFAULT 0; " + s.Each("SET x = x + {0};", " ")); }},
       {"A script of variables", true,
        [](Subject& s) { s.Run(s.Each("DECLARE v{0} INT64 DEFAULT {0};", " ")); }},
       {"A loop of queries", true,
        [](Subject& s) {
          s.Run(Format("FOR r IN (SELECT id FROM {}) DO SELECT r.id; END FOR", Numbers(s.n)));
        }},
       {"An IN list", true,
        [](Subject& s) {
          s.Run(Format("SELECT id FROM d.t WHERE id IN ({})", s.Each("{0}", ",")));
        }},
       {"A CASE", true,
        [](Subject& s) {
          s.Run(Format("SELECT CASE id {} END FROM d.t", s.Each("WHEN {0} THEN 'n{0}'", " ")));
        }},
       {"UNION ALL", true,
        [](Subject& s) { s.Run(s.Each("SELECT MAX(id) + {0} FROM d.t", " UNION ALL ")); }},
       {"INSERT with VALUES", true, [](Subject& s) {
          s.Run("CREATE OR REPLACE TABLE d.u (id INT64); INSERT d.u VALUES " +
                s.Each("({0})", ","));
        }}}};
}

Scenario ManyVersions() {
  const auto prepare = [](Subject& s) {
    s.Run("CREATE TABLE d.t AS SELECT 0 AS id");
    s.Run("CREATE TABLE d.start AS SELECT CURRENT_TIMESTAMP() AS moment");
    s.RunEach("INSERT d.t VALUES ({0})");
  };
  return {"versions",
          200,
          prepare,
          {{"Query the newest version", false,
            [](Subject& s) { s.Expect("SELECT MAX(id) + 1 FROM d.t", s.n); }},
           {"Travel to the oldest", true,
            [](Subject& s) {
              s.Expect(
                  "DECLARE start DEFAULT (SELECT moment FROM d.start); "
                  "SELECT COUNT(*) FROM d.t FOR SYSTEM_TIME AS OF start",
                  1);
            }},
           {"A snapshot", false, [](Subject& s) {
              s.Run("CREATE SNAPSHOT TABLE d.kept CLONE d.t; DROP SNAPSHOT TABLE d.kept");
            }}}};
}

Scenario ManyPolicies() {
  const auto prepare = [](Subject& s) {
    s.Run("CREATE TABLE d.t AS SELECT id FROM " + Numbers(1000));
    s.RunEach(
        "CREATE ROW ACCESS POLICY p{0} ON d.t GRANT TO ('allAuthenticatedUsers') "
        "FILTER USING (id = {0} + 1)");
  };
  return {"row policies", 10, prepare, {{"Query through them", true, [](Subject& s) {
                                           s.Expect("SELECT COUNT(*) FROM d.t", s.n);
                                         }}}};
}

Scenario ManyRoutines() {
  return {"routines and views",
          100,
          [](Subject& s) {
            s.RunEach(
                "CREATE FUNCTION d.f{0}(x INT64) AS (x + {0}); "
                "CREATE VIEW d.v{0} AS SELECT d.f{0}(1) AS id");
          },
          {{"Query one view", false, [](Subject& s) { s.Expect("SELECT id FROM d.v7", 8); }},
           {"INFORMATION_SCHEMA.ROUTINES", true, [](Subject& s) {
              s.Expect("SELECT COUNT(*) FROM d.INFORMATION_SCHEMA.ROUTINES", s.n);
            }}}};
}

void Export(Subject& subject, std::string_view format) {
  subject.Run(
      Format("EXPORT DATA OPTIONS (uri = 'gs://{}/out/*', format = '{}', overwrite = true) "
             "AS SELECT * FROM d.t",
             kBucket, format));
}

Scenario ManyRows() {
  const auto prepare = [](Subject& s) {
    s.Run("CREATE TABLE d.t AS SELECT id, FORMAT('name %d', id) AS name FROM " + Numbers(s.n));
  };
  return {
      "rows",
      50'000,
      prepare,
      {{"Export as CSV", true, [](Subject& s) { Export(s, "CSV"); }},
       {"Export as JSON", true, [](Subject& s) { Export(s, "JSON"); }},
       {"Export as Avro", true, [](Subject& s) { Export(s, "AVRO"); }},
       {"Export as Parquet", true, [](Subject& s) { Export(s, "PARQUET"); }},
       {"Read the last page", false,
        [](Subject& s) {
          s.Get(Path(Format("datasets/d/tables/t/data?startIndex={}", s.n - 100)));
        }},
       {"A transaction that updates them", true,
        [](Subject& s) { s.Run("BEGIN TRANSACTION; UPDATE d.t SET id = -id WHERE true; COMMIT"); }},
       {"Make and read a materialized view", true, [](Subject& s) {
          s.Run(
              "CREATE OR REPLACE MATERIALIZED VIEW d.m AS "
              "SELECT MOD(id, 10) AS digit, COUNT(*) AS n FROM d.t GROUP BY 1");
          s.Expect("SELECT SUM(n) FROM d.m", s.n);
        }}}};
}

// The server's CPU time for each action.
std::vector<double> Time(const Scenario& scenario, int size, const std::string& folder) {
  std::vector<double> times;
  {
    Subject subject(folder, size);
    scenario.prepare(subject);
    for (const Action& action : scenario.actions) {
      times.push_back(TimeMedian(subject.pid(), 5, [&] { action.run(subject); }).cpu);
    }
  }
  std::filesystem::remove_all(folder);
  return times;
}

}  // namespace

void Scaling(const Settings& settings) {
  PrintHeading("Ten times the size", {"", "Usual size", "Server's CPU, ms", "At ten times, ms",
                                      "Growth", "Growth of the work"});
  for (const Scenario& scenario :
       {ManyTables(), ManyJobs(), ManyObjects(), ManyPartitions(), ManyColumns(), LongText(),
        ManyVersions(), ManyPolicies(), ManyRoutines(), ManyRows()}) {
    if (!settings.Wants(scenario.unit)) continue;
    const std::vector<double> usual = Time(scenario, scenario.size, settings.folder);
    const std::vector<double> large = Time(scenario, scenario.size * kFactor, settings.folder);
    for (size_t i = 0; i < usual.size(); ++i) {
      const double growth = large[i] / usual[i];
      const int work = scenario.actions[i].linear ? kFactor : 1;
      PrintRow({std::string(scenario.actions[i].name),
                Format("{} {}", scenario.size, scenario.unit), Figure(usual[i]), Figure(large[i]),
                Format("{0}{1:.1f}×{0}", growth > work * kTolerance ? "**" : "", growth),
                Format("{}×", work)});
    }
  }
}

}  // namespace tarn::bench
