// A pipeline: a stored document of nodes that read, reshape, join, aggregate and write rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/registry.h"

namespace tarn::services::pipelines {

extern const catalog::Kind kPipelineKind;

enum class NodeKind { kSource, kTransform, kJoin, kAggregate, kSink };

// Refers to the document that it was read from.
struct Node {
  std::string_view name;
  NodeKind kind = NodeKind::kSource;
  const JsonObject* settings = nullptr;
  std::vector<size_t> inputs;  // positions of earlier nodes
};

// The document's nodes, each after its inputs and otherwise in the document's order. It checks
// their shape, names and connections, but not that they are finished: a draft can be stored.
Result<std::vector<Node>> ReadNodes(const JsonObject& pipeline);

// `error`, said of the node with this name.
Error InNode(std::string_view name, const Error& error);

}  // namespace tarn::services::pipelines
