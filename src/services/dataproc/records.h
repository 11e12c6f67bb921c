// Dataproc's stored state. A cluster, job, batch or operation is a resource whose document is what
// the API shows. Calls only change these; tasks then bring the processes into line with them.
#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "catalog/registry.h"
#include "jobs/services.h"

namespace tarn::services::dataproc {

using catalog::Caller;
using catalog::Resource;
using catalog::ResourcePtr;

extern const catalog::Kind kClusterKind, kJobKind, kBatchKind, kOperationKind;

// Of a cluster, a job or a batch.
std::string_view StateOf(const Resource& resource);
// `states` is space-separated.
bool IsIn(const Resource& resource, std::string_view states);

// One commit's changes.
class Change {
 public:
  Change(jobs::Services& services, storage::WriteBatch& batch)
      : services_(services), batch_(batch) {}

  Micros Now() const;
  // A copy to edit of `known` as it is now; `notFound` if it is gone or has been made anew.
  Result<Resource> Current(const Resource& known) const;
  // With `by`, the change is audited.
  ResourcePtr Put(Resource resource, std::string_view by = {});
  void Erase(const std::string& name, std::string_view by);

  // The earlier state goes to its history.
  void SetState(Resource& resource, std::string_view state, std::string_view detail = {}) const;
  // Starts an operation on `target`, which is yet to be Put, ending any that it had. `metadata` is
  // a message of Dataproc's called `type`.
  ResourcePtr BeginOperation(Resource& target, std::string_view type, JsonObject metadata);
  // Ends the operation of `target`, if it has one. Its response is the document of `target`, a
  // message called `type`, or nothing if that is empty.
  void EndOperation(Resource& target, const Status& outcome, std::string_view type = {});

  storage::WriteBatch& batch() const { return batch_; }

 private:
  jobs::Services& services_;
  storage::WriteBatch& batch_;
};

// Thread-safe.
class Records {
 public:
  explicit Records(jobs::Services& services) : services_(services) {}

  jobs::Services& services() const { return services_; }
  catalog::Registry registry() const;
  // nullptr if it is gone or has been made anew.
  ResourcePtr Current(const Resource& known) const;

  // Durable, and all or nothing.
  Status Commit(const std::function<Status(Change&)>& stage);
  // Puts `known` back once `edit` has changed it.
  Status Edit(const Resource& known, const std::function<Status(Change&, Resource&)>& edit,
              std::string_view by = {});
  // Commits what `stage` adds along with `resource`, which is in a project, if its name is free.
  // If the same `request_id` made the one that is there, this gives that one instead.
  Result<ResourcePtr> Insert(const Caller& caller, Resource resource, std::string_view request_id,
                             const std::function<Status(Change&, Resource&)>& stage);
  // Returns after the next commit, or `patience`.
  void AwaitChange(Micros patience);

  // The clusters and the unfinished batches are listed apart, so that a restart finds them at once.
  Result<std::set<std::string>> Watched();
  void Watch(Change& change, const std::string& name, bool watched);

 private:
  jobs::Services& services_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::string> watched_;
  bool loaded_ = false;
};

// The operation that made `resource`, if it is still kept.
Result<ResourcePtr> FirstOperation(const Records& records, const Resource& resource);
// For work that has no caller to tell. A resource that has gone meanwhile is no failure.
void LogFailure(const Status& status);

}  // namespace tarn::services::dataproc
