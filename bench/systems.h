// The two systems that are timed: Tarn as a child process, reached over HTTP, and DuckDB in this
// process.
#pragma once

#include <memory>
#include <string>

#include "base/json.h"
#include "bench/measure.h"

namespace tarn::bench {

// The project, and the dataset (in DuckDB, the schema) that holds the tables.
inline constexpr std::string_view kApi = "/bigquery/v2/projects/bench";
inline constexpr std::string_view kDataset = "d";
inline constexpr std::string_view kBucket = "bench-files";

// Runs another command of `tarn` to its end.
void RunTarn(std::vector<std::string> arguments);

// `tarn serve`, until this goes.
class Server {
 public:
  // With no `data_folder` it is ephemeral.
  explicit Server(const std::string& data_folder, std::vector<std::string> flags = {});
  Server(const Server&) = delete;
  ~Server();

  pid_t pid() const { return pid_; }
  const std::string& url() const { return url_; }
  double ResidentMegabytes() const;

 private:
  void Stop();

  pid_t pid_ = 0;
  int output_ = -1;
  std::string url_;
};

// One HTTP connection, for one thread.
class Client {
 public:
  // With no `token` it is the server's owner.
  explicit Client(const Server& server, const std::string& token = {});
  Client(const Client&) = delete;
  ~Client();

  // The reply's body, valid until the next call. Fails unless the status is 2xx.
  const std::string& Send(const char* method, const std::string& path, std::string_view body = {},
                          const char* content_type = "application/json");
  JsonObject Call(const char* method, const std::string& path, const JsonObject& body = {});

  // With the result cache off. NULL reads as "NULL".
  Rows Query(const std::string& sql);
  // Runs a job with this `configuration` to its end.
  void RunJob(JsonObject configuration);

  void CreateDataset(std::string_view name);
  void CreateBucket();
  // Returns the object's gs:// address.
  std::string Upload(const std::string& name, std::string_view bytes);
  void Remove(const std::string& name);
  const std::string& Download(const std::string& name);
  // Appends the object at `address` to a table that exists.
  void Load(const std::string& address, std::string_view format, std::string_view table);

 private:
  std::string url_;
  void* curl_;
  std::string reply_;
};

// A database file, so tables are compressed and commits are durable.
class Baseline {
 public:
  explicit Baseline(const std::string& file);
  ~Baseline();

  // Runs `sql` and keeps the result in DuckDB's own form, which is what is timed.
  void Run(const std::string& sql);
  // The result of the last Run.
  Rows Answer();

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

std::string ReadFile(const std::string& path);
// Appends `bytes`, making the file if need be, and syncs it.
void SyncFile(const std::string& path, std::string_view bytes = {});

}  // namespace tarn::bench
