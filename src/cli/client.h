// Calls from Tarn's own commands to a running server.
#pragma once

#include <string>

#include "api/auth/tokens.h"
#include "api/http/message.h"
#include "base/json.h"
#include "catalog/names.h"
#include "cli/server_record.h"

namespace tarn::cli {

class Client {
 public:
  static Result<Client> Find(const ClientOptions& options);

  const ServerRecord& server() const { return server_; }
  const std::string& member() const { return member_; }
  const std::string& project() const { return project_; }
  std::string Token(Micros lifetime) const { return tokens_.Issue(member_, lifetime); }

  // An answer of 400 or more is an error, with the server's reason and message.
  Result<api::http::Response> Send(std::string_view method, std::string_view target,
                                   const ReadableFile& body, api::http::Fields headers = {}) const;
  Result<JsonObject> Call(std::string_view method, std::string_view target,
                          const JsonObject& body = {}) const;

  // From "[PROJECT.]DATASET.TABLE" and "[PROJECT.]DATASET", with a colon allowed after the project.
  Result<catalog::TableName> TableNamed(std::string text) const;
  catalog::DatasetName DatasetNamed(std::string_view text) const;

  // "/bigquery/v2/projects/PROJECT/" and then `rest`.
  std::string BigQueryPath(std::string_view rest) const;
  // The path of a job in `collection` ("jobs" or "queries"), then `verb`, and its location.
  std::string JobPath(std::string_view collection, const JsonObject& reference,
                      std::string_view verb = "") const;

  // Calls `poll` until it returns true. Ctrl-C meanwhile cancels the job.
  Status Await(const JsonObject& job_reference, const std::function<Result<bool>()>& poll) const;
  // The response of a long-running operation, once it is done. `root` is its API's: "/v1/".
  Result<JsonObject> AwaitOperation(std::string_view root, JsonObject operation) const;

 private:
  Client(ServerRecord server, api::Tokens tokens)
      : server_(std::move(server)), tokens_(std::move(tokens)) {}

  ServerRecord server_;
  api::Tokens tokens_;
  std::string member_;
  std::string project_;
};

}  // namespace tarn::cli
