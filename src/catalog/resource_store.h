// The one store of projects, datasets, tables, routines, buckets and every other resource.
// It checks no access: the services over it do.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "storage/meta_store.h"

namespace tarn::catalog {

struct Resource {
  std::string name;     // "projects/p/datasets/d", "buckets/b"
  std::string parent;   // whose policy it inherits
  JsonObject document;  // what users set, in the shape of Google's API
  JsonObject internal;  // what Tarn keeps beside it, never shown
  JsonObject policy;    // IAM
  // Set by the store.
  std::string etag;
  Micros created = 0;
  Micros updated = 0;

  // The last part of the name.
  std::string_view id() const { return std::string_view(name).substr(name.rfind('/') + 1); }
};

using ResourcePtr = std::shared_ptr<const Resource>;

// A resource, but for its name, as it is stored.
JsonObject ResourceToJson(const Resource& resource);
Resource ResourceFromJson(std::string name, JsonObject record);

// Who makes the changes that time brings, such as expiry.
inline constexpr std::string_view kSystemMember = "system";

// The history has a record for each change, under this prefix and then its time in 16 hex digits,
// which is unique: a JSON object of `name`, `parent`, `by`, `action` ("create", "update",
// "setIamPolicy" or "delete") and, unless deleted, the `resource` without its `internal` member.
inline constexpr std::string_view kHistoryPrefix = "history/";

struct PageRequest {
  std::string token;
  size_t size = SIZE_MAX;
};

template <typename Item>
struct Page {
  std::vector<Item> items;
  std::string next_token;  // empty on the last page
};

// Thread-safe. Everything is in memory; changes are staged into a MetaStore commit.
class ResourceStore {
 public:
  static Result<std::unique_ptr<ResourceStore>> Open(storage::MetaStore& meta, const Clock& clock);

  ResourcePtr Get(std::string_view name) const;  // nullptr if there is none
  // The resources directly in `collection` ("projects/p/datasets") that `keep` takes, by name.
  Page<ResourcePtr> List(std::string_view collection, const PageRequest& page = {},
                         const std::function<bool(const Resource&)>& keep = {}) const;
  // Every resource whose name starts with `prefix`.
  std::vector<ResourcePtr> Below(std::string_view prefix) const;

  // Stamps the etag and the times (`created` only if it is 0), and returns what will be stored.
  // With `by`, the member or kSystemMember who makes the change, the same commit records it in
  // the history. Only Tarn's own bookkeeping goes without.
  ResourcePtr Put(storage::WriteBatch& batch, Resource resource, std::string_view by = {});
  void Erase(storage::WriteBatch& batch, const std::string& name, std::string_view by = {});

 private:
  explicit ResourceStore(const Clock& clock) : clock_(clock) {}

  void Record(storage::WriteBatch& batch, const std::string& name, const Resource* after,
              std::string_view by);

  const Clock& clock_;
  Micros last_change_ = 0;  // used only inside a commit
  mutable std::shared_mutex mutex_;
  std::map<std::string, ResourcePtr, std::less<>> resources_;
};

// `conditionNotMet` unless `etag` is empty or is the resource's.
Status CheckEtag(const Resource& resource, std::string_view etag);

}  // namespace tarn::catalog
