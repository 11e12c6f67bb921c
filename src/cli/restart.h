// Starting the server afresh in the same process.
#pragma once

#include "base/error.h"

namespace tarn::cli {

// Replaces this process with a new run of its command line, on these ports. No destructor runs and
// nothing is flushed, so the new run finds what a crash would leave. Returns only if it fails.
Error RestartOn(int port, int grpc_port);

}  // namespace tarn::cli
