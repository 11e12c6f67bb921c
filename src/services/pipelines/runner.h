// Checking, previewing and running pipelines, all as query jobs of the caller's.
#pragma once

#include <string>

#include "jobs/job_service.h"
#include "services/pipelines/compiler.h"

namespace tarn::services::pipelines {

// A job that it returns may still be running. Thread-safe and cheap to make.
class Runner {
 public:
  Runner(jobs::Services& services, const catalog::Caller& caller, std::string project)
      : services_(services), caller_(caller), project_(std::move(project)) {}

  // These take a document that need not be stored, from anyone who may run queries.
  Result<Compilation> Compile(const JsonObject& pipeline);
  // Starts a query for the first rows of one node. It writes nothing.
  Result<jobs::JobPtr> Preview(const JsonObject& pipeline, std::string_view node);

  // Starts the script of the stored pipeline with this resource name.
  Result<jobs::JobPtr> Run(std::string_view name);

 private:
  Result<jobs::JobPtr> Start(const std::string& sql, JsonObject configuration);

  jobs::Services& services_;
  const catalog::Caller& caller_;
  std::string project_;
};

}  // namespace tarn::services::pipelines
