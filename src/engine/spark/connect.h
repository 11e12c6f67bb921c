// A client of Spark Connect. The code is in the Spark module, which the first connection loads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/cancellation.h"

namespace tarn::engine::spark {

struct Address {
  std::string authority;  // "host:port"
  std::string token;      // may be empty
  bool tls = false;
};

// From `sc://HOST[:PORT][/;token=SECRET][;use_ssl=true]`. An error never quotes the token.
Result<Address> ParseAddress(std::string_view url);

using Settings = std::map<std::string, std::string>;

// Parquet files, as one statement sees them.
struct View {
  std::string name;
  std::string schema;  // "c0 BIGINT, c1 STRING"
  std::vector<std::string> paths;
};

struct Statement {
  std::string sql;
  std::vector<View> views;
  Settings read_options;
};

// Takes a batch of a result as two bare Arrow IPC messages.
using ArrowSink = std::function<Status(std::string_view schema, std::string_view rows)>;

// One session. A failure of the cluster is `internal`, with Spark's own message. Thread-safe.
class Connection {
 public:
  // Reaches nothing yet.
  static Result<std::unique_ptr<Connection>> Open(const Address& address);
  virtual ~Connection() = default;

  // Call it before each statement, since Spark may have restarted or closed an idle session.
  virtual Status Configure(const Settings& settings, const Cancellation& cancellation) = 0;
  // Gives the rows in order. On cancellation, Spark's tasks are interrupted. `timeout` if for
  // `patience` none of them runs.
  virtual Status Execute(const Statement& statement, const Cancellation& cancellation,
                         Micros patience, const ArrowSink& sink) = 0;
};

// The module exports one of these as `kTarnOpenSpark`.
using OpenEntry = std::unique_ptr<Connection> (*)(const Address& address);

}  // namespace tarn::engine::spark
