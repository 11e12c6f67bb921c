// JavaScript functions, run on QuickJS with limits on time and memory and no access to the host.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "values/kernel.h"

namespace tarn {

struct JavaScriptSource {
  std::string name;  // of the function, for messages
  std::vector<std::string> parameters;
  std::string body;
  std::vector<std::string> libraries;  // source text that runs before the body
  // The body is a module that exports an aggregate's steps. The kernel then takes an ARRAY with a
  // STRUCT of the aggregated arguments for each row of a group, and after it the other arguments.
  bool aggregate = false;
};

// Checks the syntax, running none of the code, and gives what JavaScriptKernel needs as
// KernelCall::bound. Fails as `invalidQuery`.
Result<std::shared_ptr<const void>> CompileJavaScript(JavaScriptSource source);

// Fails as `invalidQuery` if values of `type` cannot pass to or from JavaScript.
Status CheckJavaScriptType(const Type& type);

// Calls the bound function on each row, NULL arguments included, and converts what it returns to
// `call.result_type`.
Result<Column> JavaScriptKernel(const KernelCall& call);

}  // namespace tarn
