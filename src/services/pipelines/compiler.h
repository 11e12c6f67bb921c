// Turns a pipeline into a GoogleSQL script, checking each node with a dry run of its own so that a
// mistake is laid at the node that has it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace tarn::services::pipelines {

// Checks one statement without running it. For a query, gives the API's TableSchema of its rows.
using DryRun = std::function<Result<JsonObject>(const std::string& sql)>;

struct CompiledNode {
  std::string name;
  // Its rows as a whole query, and their schema. Empty if it or a node before it is at fault,
  // except that a sink has them whatever its own settings.
  std::string query;
  JsonObject schema;
  std::vector<std::string> statements;  // of a sink
  std::optional<Error> error;           // its own, without its name
};

struct Compilation {
  std::vector<CompiledNode> nodes;  // each after its inputs

  // The first node's fault, with its name; or that there is no sink.
  Status Check() const;
  // Requires Check().ok(). Its first line is `-- Pipeline "ID"`.
  std::string Script(std::string_view id) const;
  // The node's rows, or the fault that keeps it from having any.
  Result<std::string> QueryOf(std::string_view name) const;
};

// Fails only if the document is malformed.
Result<Compilation> Compile(const JsonObject& pipeline, const DryRun& dry_run);

}  // namespace tarn::services::pipelines
