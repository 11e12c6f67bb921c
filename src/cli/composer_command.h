// `tarn composer`.
#pragma once

#include "cli/commands.h"

namespace tarn::cli {

// What is left empty stays as it is in an environment that exists.
struct ComposerOptions {
  std::string name = "airflow";
  std::string location = "us-central1";
  std::string service_account;
  std::string bucket;
  std::vector<std::string> allowed;    // IP addresses and CIDR ranges
  std::vector<std::string> variables;  // NAME=VALUE
  std::vector<std::string> overrides;  // SECTION-OPTION=VALUE
};

// Makes or changes the environment, waits for its Airflow, and prints how to use it.
Status StartComposer(const ClientOptions& client, const ComposerOptions& options);
Status DeleteComposer(const ClientOptions& client, const ComposerOptions& options);

}  // namespace tarn::cli
