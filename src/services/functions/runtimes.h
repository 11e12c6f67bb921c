// The runtimes that a function may name, and the programs that they stand for.
#pragma once

#include "services/engines/installer.h"

namespace tarn::services {

// "python312", "nodejs22".
std::span<const std::string_view> FunctionRuntimes();
// What each of them installs, under its own name.
std::vector<Environment> RuntimeEnvironments();

struct Interpreter {
  std::string program;
  std::string prefix;   // of the installed runtime that it is part of, if any
  std::string warning;  // why it is not what the function asked for
};

// The first there is of: $TARN_PYTHON or $TARN_NODE; the runtime's environment, which is installed
// if need be; the machine's own Python or Node.
Result<Interpreter> FindInterpreter(std::string_view runtime, const std::atomic<bool>& cancelled);

}  // namespace tarn::services
