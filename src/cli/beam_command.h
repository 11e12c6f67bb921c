// `tarn beam run`.
#pragma once

#include "cli/commands.h"

namespace tarn::cli {

// What is left empty is taken from the program's own Dataflow options, if it has them.
struct BeamOptions {
  std::vector<std::string> arguments;  // the program's file, and then its own
  std::string region;
  std::string service_account;
  std::vector<std::string> variables;  // NAME=VALUE
  bool detach = false;
};

// Prints the job's id. Unless detached, it then shows the job's log until the job ends.
Status RunPipeline(ClientOptions client, const BeamOptions& options);

}  // namespace tarn::cli
