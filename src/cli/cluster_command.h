// `tarn cluster` and `tarn notebook`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace tarn::cli {

struct ClusterUpOptions {
  int workers = 2;
  std::optional<int64_t> min_bytes;
  std::vector<std::string> properties;  // NAME=VALUE
};

struct NotebookOptions {
  std::string cluster;  // one of Dataproc's, or empty for that of `tarn cluster up`
  std::string region = "us-central1";
  int port = 8888;
  bool no_browser = false;
};

Status ClusterUp(const ClientOptions& client, const ClusterUpOptions& options, bool as_json);
Status ClusterDown(const ClientOptions& client);
Status PrintCluster(const ClientOptions& client, bool as_json);

// Becomes JupyterLab, and so returns only a failure.
Status OpenNotebook(const ClientOptions& client, const NotebookOptions& options);

}  // namespace tarn::cli
