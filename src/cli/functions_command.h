// `tarn functions deploy`, for those without gcloud.
#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace tarn::cli {

// Deploying again replaces every setting. No bucket means an HTTP function.
struct DeployOptions {
  std::string name;
  std::string source = ".";
  std::string runtime;
  std::string entry_point;
  std::string region = "us-central1";
  std::string trigger_bucket;
  std::string trigger_event = "finalized";
  std::string service_account;
  std::string memory = "256M";
  std::vector<std::string> variables;  // NAME=VALUE
  std::vector<std::string> secrets;    // NAME=SECRET:VERSION
  int timeout_seconds = 60;
  int max_instances = 0;
  bool retry = false;
};

Status DeployFunction(const ClientOptions& client, const DeployOptions& options);

}  // namespace tarn::cli
