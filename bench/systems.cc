#include "bench/systems.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "duckdb.h"

namespace tarn::bench {
namespace {

// Starts the `tarn` beside this program, and gives the read end of its standard output.
pid_t StartTarn(std::vector<std::string> words, int& output) {
  std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("tarn");
  std::vector<char*> arguments = {program.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) Fail("Could not make a pipe");
  output = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t pid = 0;
  const int failure =
      posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) Fail("Could not start " + program);
  return pid;
}

size_t Collect(char* bytes, size_t /*one*/, size_t count, void* reply) {
  static_cast<std::string*>(reply)->append(bytes, count);
  return count;
}

void AppendRows(const JsonObject& page, Rows& rows) {
  for (const Json& row : ArrayAt(page, "rows")) {
    Row& cells = rows.emplace_back();
    for (const Json& cell : ArrayAt(row.as_object(), "f")) {
      const Json* value = Find(cell.as_object(), "v");
      cells.emplace_back(value == nullptr ? std::string_view("NULL") : value->as_string());
    }
  }
}

std::string JobPath(std::string_view collection, const JsonObject& reply) {
  return Format("{}/{}/{}", kApi, collection, StringAt(ObjectAt(reply, "jobReference"), "jobId"));
}

}  // namespace

void RunTarn(std::vector<std::string> arguments) {
  const std::string command = arguments[0];
  int output = -1;
  int status = 0;
  waitpid(StartTarn(std::move(arguments), output), &status, 0);
  close(output);
  if (status != 0) Fail(Format("tarn {} failed", command));
}

Server::Server(const std::string& data_folder, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"serve", "--port", "0", "--grpc-port", "0", "--project", "bench",
                               data_folder.empty() ? "--ephemeral" : "--data-dir=" + data_folder});
  pid_ = StartTarn(std::move(flags), output_);
  std::string line;
  for (char c = 0; read(output_, &c, 1) == 1 && c != '\n';) line += c;
  url_ = line.substr(line.rfind(' ') + 1);
  if (url_.starts_with("http")) return;
  Stop();
  Fail("The server did not start");
}

Server::~Server() { Stop(); }

void Server::Stop() {
  kill(pid_, SIGTERM);
  waitpid(pid_, nullptr, 0);
  close(output_);
}

double Server::ResidentMegabytes() const {
  std::ifstream pages(Format("/proc/{}/statm", pid_));
  double mapped = 0;
  double resident = 0;
  pages >> mapped >> resident;
  return resident * getpagesize() / 1e6;
}

Client::Client(const Server& server, const std::string& token)
    : url_(server.url()), curl_(curl_easy_init()) {
  if (!token.empty()) {
    curl_easy_setopt(curl_, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl_, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  curl_easy_setopt(curl_, CURLOPT_PROXY, "");
  curl_easy_setopt(curl_, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl_, CURLOPT_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(curl_, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl_, CURLOPT_WRITEDATA, &reply_);
}

Client::~Client() { curl_easy_cleanup(curl_); }

const std::string& Client::Send(const char* method, const std::string& path, std::string_view body,
                                const char* content_type) {
  curl_slist* headers = curl_slist_append(nullptr, "Expect:");
  if (body.empty()) {
    curl_easy_setopt(curl_, CURLOPT_HTTPGET, 1L);
  } else {
    headers = curl_slist_append(headers, Format("Content-Type: {}", content_type).c_str());
    curl_easy_setopt(curl_, CURLOPT_POSTFIELDS, static_cast<const void*>(&body.front()));
    curl_easy_setopt(curl_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  }
  curl_easy_setopt(curl_, CURLOPT_CUSTOMREQUEST, method);
  curl_easy_setopt(curl_, CURLOPT_URL, (url_ + path).c_str());
  curl_easy_setopt(curl_, CURLOPT_HTTPHEADER, headers);
  reply_.clear();
  const CURLcode outcome = curl_easy_perform(curl_);
  curl_slist_free_all(headers);
  if (outcome != CURLE_OK) Fail(Format("{} {}: {}", method, path, curl_easy_strerror(outcome)));
  long status = 0;
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 != 2) Fail(Format("{} {}: {} {}", method, path, status, reply_));
  return reply_;
}

JsonObject Client::Call(const char* method, const std::string& path, const JsonObject& body) {
  Result<JsonObject> reply = ParseJsonObject(Send(method, path, body.empty() ? "" : ToText(body)));
  if (!reply.ok()) Fail(reply.error().message);
  return *std::move(reply);
}

Rows Client::Query(const std::string& sql) {
  JsonObject page = Call("POST", Format("{}/queries", kApi),
                         {{"query", sql}, {"useLegacySql", false}, {"useQueryCache", false}});
  Rows rows;
  AppendRows(page, rows);
  while (!BoolAt(page, "jobComplete") || page.contains("pageToken")) {
    const std::string_view token = StringAt(page, "pageToken");
    page = Call("GET", Format("{}{}{}", JobPath("queries", page),
                              token.empty() ? "" : "?pageToken=", token));
    AppendRows(page, rows);
  }
  return rows;
}

void Client::RunJob(JsonObject configuration) {
  constexpr useconds_t kPollInterval = 5000;
  JsonObject job = Call("POST", Format("{}/jobs", kApi), {{"configuration", configuration}});
  while (StringAt(ObjectAt(job, "status"), "state") != "DONE") {
    usleep(kPollInterval);
    job = Call("GET", JobPath("jobs", job));
  }
  if (const Json* error = Find(ObjectAt(job, "status"), "errorResult")) Fail(ToText(*error));
}

void Client::CreateDataset(std::string_view name) {
  Call("POST", Format("{}/datasets", kApi),
       {{"datasetReference", JsonObject{{"datasetId", name}}}});
}

void Client::CreateBucket() { Call("POST", "/storage/v1/b?project=bench", {{"name", kBucket}}); }

std::string Client::Upload(const std::string& name, std::string_view bytes) {
  Send("POST", Format("/upload/storage/v1/b/{}/o?uploadType=media&name={}", kBucket, name), bytes,
       "application/octet-stream");
  return Format("gs://{}/{}", kBucket, name);
}

void Client::Remove(const std::string& name) {
  Send("DELETE", Format("/storage/v1/b/{}/o/{}", kBucket, name));
}

const std::string& Client::Download(const std::string& name) {
  return Send("GET", Format("/download/storage/v1/b/{}/o/{}?alt=media", kBucket, name));
}

void Client::Load(const std::string& address, std::string_view format, std::string_view table) {
  const JsonObject schema =
      ObjectAt(Call("GET", Format("{}/datasets/{}/tables/{}", kApi, kDataset, table)), "schema");
  const JsonObject destination = {
      {"projectId", "bench"}, {"datasetId", kDataset}, {"tableId", table}};
  RunJob({{"load", JsonObject{{"sourceUris", JsonArray{Json(address)}},
                              {"sourceFormat", format},
                              {"schema", schema},
                              {"destinationTable", destination}}}});
}

struct Baseline::Handles {
  ~Handles() {
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    duckdb_close(&database);
  }

  duckdb_database database = nullptr;
  duckdb_connection connection = nullptr;
  duckdb_result result{};
};

Baseline::Baseline(const std::string& file) : handles_(std::make_unique<Handles>()) {
  if (duckdb_open(file.c_str(), &handles_->database) != DuckDBSuccess ||
      duckdb_connect(handles_->database, &handles_->connection) != DuckDBSuccess) {
    Fail("DuckDB could not open " + file);
  }
  Run("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'");
  // Half of the machine, so that generating many rows leaves room for the server.
  Run(Format("SET memory_limit = '{}B'", sysconf(_SC_PHYS_PAGES) / 2 * getpagesize()));
  Run(Format("CREATE SCHEMA IF NOT EXISTS {}", kDataset));
}

Baseline::~Baseline() = default;

void Baseline::Run(const std::string& sql) {
  duckdb_destroy_result(&handles_->result);
  if (duckdb_query(handles_->connection, sql.c_str(), &handles_->result) != DuckDBSuccess) {
    Fail(Format("DuckDB: {}", duckdb_result_error(&handles_->result)));
  }
}

Rows Baseline::Answer() {
  duckdb_result* result = &handles_->result;
  Rows rows(duckdb_row_count(result));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < duckdb_column_count(result); ++column) {
      char* text = duckdb_value_varchar(result, column, row);
      rows[row].emplace_back(text == nullptr ? "NULL" : text);
      duckdb_free(text);
    }
  }
  return rows;
}

std::string ReadFile(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary)
      .read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

void SyncFile(const std::string& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC, 0600);
  const bool synced = write(file, bytes.data(), bytes.size()) >= 0 && fdatasync(file) == 0;
  close(file);
  if (!synced) Fail("Could not write " + path);
}

}  // namespace tarn::bench
