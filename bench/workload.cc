#include "bench/workload.h"

#include <filesystem>

namespace tarn::bench {

Workload ParseWorkload(std::string_view text, int64_t rows) {
  constexpr std::string_view kRows = "$rows";
  constexpr size_t kMarkerSize = std::string_view("-- table ").size();
  std::string filled(text);
  for (size_t at = 0; (at = filled.find(kRows, at)) != std::string::npos;) {
    filled.replace(at, kRows.size(), std::to_string(rows));
  }
  Workload workload;
  Statement* statement = nullptr;
  for (const std::string_view line : Split(filled, '\n')) {
    if (workload.title.empty()) {
      workload.title = Format("{}, {} rows", line.substr(3), Figure(static_cast<double>(rows)));
    } else if (line.starts_with("-- table ") || line.starts_with("-- query ")) {
      auto& list = line.starts_with("-- table ") ? workload.tables : workload.queries;
      statement = &list.emplace_back(std::string(line.substr(kMarkerSize)));
    } else if (line == "-- duckdb") {
      statement->duckdb = "\n";
    } else if (statement != nullptr && !line.starts_with("--")) {
      (statement->duckdb.empty() ? statement->tarn : statement->duckdb).append(line).append("\n");
    }
  }
  for (Statement& query : workload.queries) {
    if (query.duckdb.empty()) query.duckdb = query.tarn;
  }
  return workload;
}

Arena::Arena(std::string folder) : folder_(std::move(folder)) { Create(); }

Arena::Arena(const Workload& workload, const std::string& folder, const std::string& keep)
    : folder_(keep.empty() ? folder : Format("{}/{}", keep, workload.title)), kept_(!keep.empty()) {
  const std::string mark = folder_ + "/filled";
  if (!std::filesystem::exists(mark)) {
    std::filesystem::remove_all(folder_);
    Create();
    Fill(workload);
    SyncFile(mark);
  }
  Restart();
}

void Arena::Create() {
  std::filesystem::create_directories(folder_);
  Restart();
  client_->CreateDataset(kDataset);
  client_->CreateBucket();
}

Arena::~Arena() {
  baseline_.reset();
  server_.reset();
  std::error_code ignored;
  if (!kept_) std::filesystem::remove_all(folder_, ignored);
}

void Arena::Restart() {
  client_.reset();
  client_.emplace(server_.emplace(folder_ + "/tarn"));
  baseline_.emplace(folder_ + "/baseline.duckdb");
  // Stand-ins for randomness that give the same rows on every run.
  baseline_->Run(
      "CREATE TEMP MACRO pick(i, salt, n) AS (hash(i * 64 + salt) % n::UBIGINT)::BIGINT;"
      "CREATE TEMP MACRO one_of(i, salt, words) AS words[1 + pick(i, salt, len(words))];"
      "CREATE TEMP MACRO skewed(i, salt, n) AS least(pick(i, salt, n), pick(i, salt + 32, n))");
}

std::string Arena::Export(const std::string& query, std::string_view format) {
  const std::string path = Format("{}/rows.{}", folder_, ToLower(format));
  baseline_->Run(Format("COPY ({}) TO $${}$$ (FORMAT {}{})", query, path, format,
                        format == "CSV" ? ", HEADER false" : ""));
  return path;
}

void Arena::Fill(const Workload& workload) {
  for (const Statement& table : workload.tables) {
    baseline_->Run(Format("CREATE TABLE {}.{} AS {}", kDataset, table.name, table.duckdb));
    client_->Query(table.tarn);
    Copy(table.name);
  }
  baseline_->Run("CHECKPOINT");
}

// From DuckDB to Tarn, by one load of files that each fit in memory.
void Arena::Copy(const std::string& table) {
  constexpr int64_t kFileRows = 10'000'000;
  baseline_->Run(Format("SELECT count(*) FROM {}.{}", kDataset, table));
  const int64_t rows = std::stoll(baseline_->Answer()[0][0]);
  std::vector<std::string> objects;
  for (int64_t first = 0; first < rows; first += kFileRows) {
    const std::string file = Export(Format("FROM {}.{} WHERE rowid >= {} AND rowid < {}", kDataset,
                                           table, first, first + kFileRows),
                                    "PARQUET");
    client_->Upload(objects.emplace_back(Format("rows-{:012}", first)), ReadFile(file));
    std::filesystem::remove(file);
  }
  client_->Load(Format("gs://{}/rows-*", kBucket), "PARQUET", table);
  for (const std::string& object : objects) client_->Remove(object);
}

void Arena::Compare(const Statement& query, int runs, Comparison& table) {
  Rows answer;
  const Timing tarn = TimeMedian(pid(), runs, [&] { answer = client_->Query(query.tarn); });
  const Timing duckdb = TimeMedian(0, runs, [&] { baseline_->Run(query.duckdb); });
  CheckAnswer(query.name, answer, baseline_->Answer());
  table.Add(query.name, tarn, duckdb);
}

}  // namespace tarn::bench
