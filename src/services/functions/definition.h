// The Function resource of the Cloud Functions API v2: its rules, and what Tarn acts on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/registry.h"
#include "services/engines/child_process.h"

namespace tarn::services {

// For reading and for IAM. Changes go through services::Functions.
extern const catalog::Kind kFunctionKind;

inline constexpr std::string_view kStorageEventPrefix = "google.cloud.storage.object.v1.";

struct FunctionDefinition {
  // Of a resource that CompleteFunction has passed.
  explicit FunctionDefinition(const catalog::Resource& function);

  std::string member() const { return "serviceAccount:" + account; }
  bool is_http() const { return event_type.empty(); }
  bool is_python() const { return runtime.starts_with("python"); }  // or else Node

  std::string name;  // "projects/P/locations/L/functions/ID"
  std::string project;
  std::string location;
  std::string id;
  std::string service;   // the id as Cloud Run spells it
  std::string revision;  // unique to each deployment
  std::string runtime;
  std::string entry_point;
  std::string account;
  Variables variables;
  Variables build_variables;
  Variables secrets;  // each variable's secret version
  Micros timeout;
  int64_t memory_limit;
  size_t least_instances;
  size_t most_instances;
  std::string event_type;
  std::string bucket;
  bool retries;
};

// Checks the document of a function that is being deployed, and fills in its defaults.
Status CompleteFunction(const catalog::ResourceStore& resources, catalog::Resource& function);

// The account, in each project, of the functions that name none.
inline constexpr std::string_view kDefaultFunctionAccount = "default-functions";
std::string DefaultFunctionAccount(std::string_view project);

}  // namespace tarn::services
