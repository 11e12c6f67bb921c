// The GoogleSQL that each kind of node stands for. Errors do not name the node.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "services/pipelines/pipeline.h"
#include "services/pipelines/sql_text.h"

namespace tarn::services::pipelines {

struct Input {
  std::string_view name;
  const Columns& columns;
};

// The node's rows, as a query of WITH queries that are named after its inputs. A sink's are those
// that it writes.
Result<std::string> NodeQuery(const Node& node, std::span<const Input> inputs);

// The statements by which a sink writes the rows of `query`, which has `columns`.
Result<std::vector<std::string>> SinkStatements(const JsonObject& sink, std::string_view query,
                                                const Columns& columns);

}  // namespace tarn::services::pipelines
