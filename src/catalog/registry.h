// Creating, reading, listing, changing and deleting the plain kinds of resource, and every
// resource's IAM policy: written once, for kinds that describe themselves.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "catalog/access.h"
#include "catalog/resource_store.h"

namespace tarn::catalog {

struct Kind {
  std::string_view title;        // "Connection", for messages
  std::string_view permissions;  // "bigquery.connections", to which ".get" and the like are added
  // Space-separated: the members that a client may set, and those that only the server does.
  std::string_view settings;
  std::string_view outputs = "name etag createTime updateTime";
  // Checks and completes a resource that is being made (`previous` is nullptr) or changed. It runs
  // inside the commit. It may set `parent`, and at creation shorten or change `name`.
  Status (*complete)(const ResourceStore& resources, Resource& resource,
                     const Resource* previous) = nullptr;
  // Refuses the deletion of a resource that is in use.
  Status (*check_unused)(const ResourceStore& resources, const Resource& resource) = nullptr;
};

// Each method checks its caller's access, and each change is durable. Thread-safe and cheap to
// make.
class Registry {
 public:
  using Edit = std::function<Status(Resource& resource)>;

  Registry(storage::MetaStore& meta, ResourceStore& resources, const Access& access)
      : meta_(meta), resources_(resources), access_(access) {}

  // In `collection` ("projects/p/locations/us/connections"), whose nearest resource is its parent.
  Result<ResourcePtr> Create(const Caller& caller, const Kind& kind, std::string_view collection,
                             std::string_view id, JsonObject document);
  Result<ResourcePtr> Get(const Caller& caller, const Kind& kind, std::string_view name,
                          std::string_view verb = "get");
  // The location "-" stands for all, and gives them on one page.
  Result<Page<ResourcePtr>> List(const Caller& caller, const Kind& kind,
                                 std::string_view collection, const PageRequest& page = {});
  // `edit` runs inside the commit.
  Result<ResourcePtr> Update(const Caller& caller, const Kind& kind, std::string_view name,
                             const Edit& edit, std::string_view verb = "update");
  // With all whose names are below it.
  Status Delete(const Caller& caller, const Kind& kind, std::string_view name);

  // For any resource. `permissions` is as in Kind.
  Result<JsonObject> GetPolicy(const Caller& caller, std::string_view permissions,
                               std::string_view name);
  // `edit` is given the Policy as it is, inside the commit.
  Result<JsonObject> ChangePolicy(const Caller& caller, std::string_view permissions,
                                  std::string_view name,
                                  const std::function<Status(JsonObject& policy)>& edit);

 private:
  Result<ResourcePtr> Reach(const Caller& caller, std::string_view title,
                            std::string_view permission, std::string_view name);
  Status Complete(const Kind& kind, Resource& resource, const Resource* previous);

  storage::MetaStore& meta_;
  ResourceStore& resources_;
  const Access& access_;
};

}  // namespace tarn::catalog
