// The life of a job: accepted, queued, run and remembered.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/file_system.h"
#include "base/json.h"
#include "catalog/resource_store.h"
#include "jobs/rows.h"

namespace tarn::jobs {

struct JobName {
  std::string project;
  std::string id;
  std::string location;  // empty matches any
};

// Thread-safe.
class Job {
 public:
  virtual ~Job() = default;
  virtual bool done() const = 0;
  // The Job resource as it stands, but for `selfLink`.
  virtual JsonObject ToJson() const = 0;
  // Why it failed, once done.
  virtual std::optional<Error> error() const = 0;
  // Returns done().
  virtual bool Wait(Micros timeout) const = 0;
  // Calls `notify` once it is done: now, or later on the job's thread. It must be quick.
  virtual void OnDone(std::function<void()> notify) = 0;
};

using JobPtr = std::shared_ptr<Job>;

struct JobFilter {
  bool all_users = false;
  std::string parent_job_id;        // lists its children; else only jobs with no parent
  bool with_children = false;       // lists jobs whatever their parent
  std::vector<std::string> states;  // "DONE", "PENDING", "RUNNING"; empty for all
  std::optional<Micros> created_from;
  std::optional<Micros> created_to;
};

// Thread-safe. Each method checks its caller's access.
class JobService {
 public:
  JobService();
  ~JobService();
  // Fails the jobs that a crash left unfinished, and starts taking new ones.
  Status Start(Services& services);
  // Cancels the running jobs and waits for them.
  void Stop();

  // Accepts a Job resource and starts it; `upload` holds a load job's bytes. It waits up to `wait`
  // for the job to end. A bad configuration or a repeated id is an error here, while a bad query
  // is a failed job. A dry run is done on return, is not stored, and fails here.
  Result<JobPtr> Insert(const catalog::Caller& caller, const std::string& project, JsonObject job,
                        Micros wait, ReadableFilePtr upload = nullptr);

  Result<JobPtr> Get(const catalog::Caller& caller, const JobName& name);
  // Newest first, as Job resources.
  Result<catalog::Page<JsonObject>> List(const catalog::Caller& caller, const std::string& project,
                                         const JobFilter& filter, const catalog::PageRequest& page);
  Result<JobPtr> Cancel(const catalog::Caller& caller, const JobName& name);
  Status Delete(const catalog::Caller& caller, const JobName& name);

  // The result of a query job that has succeeded; nullptr for a statement that has none.
  Result<RowsPtr> Results(const catalog::Caller& caller, const Job& job);

  // Ends one of the caller's sessions, in which no job may be running.
  Status AbortSession(const catalog::Caller& caller, const std::string& id);
  // When the session ends unless it is used again; nothing if it has ended.
  std::optional<Micros> SessionExpiry(const std::string& id);

  // Forgets old jobs and ends idle sessions.
  Status Maintain();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::jobs
