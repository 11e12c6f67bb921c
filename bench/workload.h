// Tables and queries that both systems are given. They are written in bench/workloads/*.sql.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/systems.h"

namespace tarn::bench {

// One statement. The two texts differ only where the dialects do.
struct Statement {
  std::string name;
  std::string tarn;
  std::string duckdb;
};

// A table's `tarn` creates it empty, and its `duckdb` is the query that generates its rows.
struct Workload {
  std::string title;
  std::vector<Statement> tables;
  std::vector<Statement> queries;
};

// The text starts with a title and has a line `-- table NAME` or `-- query NAME` before each
// statement, and `-- duckdb` before a second form of one. `$rows` stands for `rows`.
Workload ParseWorkload(std::string_view text, int64_t rows);

// A durable server and a DuckDB file, side by side in a folder that goes when this does.
class Arena {
 public:
  explicit Arena(std::string folder);
  // One that holds the tables of `workload`. With a `keep` folder it stays there, for the next.
  Arena(const Workload& workload, const std::string& folder, const std::string& keep);
  ~Arena();

  const std::string& folder() const { return folder_; }
  const Server& server() const { return *server_; }
  pid_t pid() const { return server_->pid(); }
  Client& tarn() { return *client_; }
  Baseline& duckdb() { return *baseline_; }

  // Gives both the same rows, which DuckDB stores in the order that they are generated in.
  void Fill(const Workload& workload);
  // Writes the rows of `query` to a file of the folder, and returns its path.
  std::string Export(const std::string& query, std::string_view format);
  void Restart();

  // Times each query on both and checks that the answers agree.
  void Compare(const Statement& query, int runs, Comparison& table);

 private:
  void Create();
  void Copy(const std::string& table);

  std::string folder_;
  bool kept_ = false;
  std::optional<Server> server_;
  std::optional<Client> client_;
  std::optional<Baseline> baseline_;
};

}  // namespace tarn::bench
