// How Tarn's other commands find a running server: a file in its data directory, which it keeps
// locked while it lives.
#pragma once

#include <memory>
#include <string>

#include "api/http/transport.h"
#include "cli/commands.h"

namespace tarn::cli {

struct ServerRecord {
  std::string data_dir;  // absolute
  std::string host;      // an address to connect to
  int port = 0;
  int grpc_port = 0;
  std::string project;
  // Of an ephemeral server: the absolute data directory that it stands in for.
  std::string stands_for;

  std::string Url() const;
};

// The record counts as long as the descriptor is open.
Result<api::http::Descriptor> PublishRecord(const ServerRecord& record);

// The server of that directory, or else the ephemeral one that stands in for it. If no directory
// was given, any ephemeral server will do, provided that there is only one.
Result<ServerRecord> FindServer(const DataDirOption& data_dir);

std::string AbsolutePath(const std::string& path);

// A fresh folder that FindServer looks in. It is removed when this goes.
class EphemeralDirectory {
 public:
  static Result<std::unique_ptr<EphemeralDirectory>> Make();
  ~EphemeralDirectory();

  const std::string& path() const { return path_; }
  // Removes the folders of ephemeral servers that were killed.
  static void RemoveAbandoned();

 private:
  explicit EphemeralDirectory(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace tarn::cli
