// Saved queries, kept as BigQuery Studio keeps them: each is a repository of the Dataform API,
// whose commits hold its text in one file.
#pragma once

#include <string>
#include <string_view>

#include "catalog/registry.h"
#include "jobs/services.h"

namespace tarn::services::saved_queries {

extern const catalog::Kind kRepositoryKind;

// What needs more than the Registry's methods. Each checks the caller's access, and each change is
// durable. Thread-safe and cheap to make.
class Repositories {
 public:
  Repositories(jobs::Services& services, const catalog::Caller& caller)
      : services_(services),
        caller_(caller),
        registry_(services.meta, services.resources, services.access) {}

  // With `setAuthenticatedUserAdmin`, the caller becomes its administrator in the same commit.
  Result<catalog::ResourcePtr> Create(std::string_view collection, std::string_view id,
                                      JsonObject document);
  // With its commits.
  Status Delete(std::string_view name);

  // Applies a CommitRepositoryChangesRequest, and returns the id of the new commit.
  Result<std::string> Commit(std::string_view name, const JsonObject& request);
  // CommitLogEntries, newest first.
  Result<catalog::Page<Json>> History(std::string_view name, const catalog::PageRequest& page);
  // The file in base64, as of `commit` or, if that is empty, as it is now.
  Result<std::string> ReadFile(std::string_view name, std::string_view commit,
                               std::string_view path);

 private:
  // Each file's path and its bytes in base64.
  Result<JsonObject> FilesAt(const catalog::Resource& repository, std::string_view commit) const;

  jobs::Services& services_;
  const catalog::Caller& caller_;
  catalog::Registry registry_;
};

}  // namespace tarn::services::saved_queries
