// One job, from PENDING to DONE.
#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "engine/share.h"
#include "jobs/job_record.h"
#include "jobs/job_request.h"
#include "jobs/lineage/flow.h"
#include "jobs/sessions.h"

namespace tarn::jobs {

// Thread-safe. A job that ends before anyone is told of it is stored once, when it ends.
class JobRun final : public Job {
 public:
  // A job that has ended, from its record.
  explicit JobRun(JobRecord record) : record_(std::move(record)), stored_(true), done_(true) {}
  JobRun(const catalog::Caller& caller, JobRequest request, Micros now, ReadableFilePtr upload);

  bool done() const override { return done_; }
  JsonObject ToJson() const override;
  std::optional<Error> error() const override;
  bool Wait(Micros timeout) const override;
  void OnDone(std::function<void()> notify) override;

  // Its record without the resource.
  JobRecord Summary() const;
  // The result, if it is at hand.
  RowsPtr rows() const { return done_ ? rows_ : nullptr; }

  void Cancel() { cancellation_.Cancel(); }
  // Stores it as it stands, unless it is stored already.
  Status Acknowledge(Services& services);
  // Does the work on this thread. Call it once.
  void Run(Services& services, Sessions& sessions);

 private:
  Result<Outcome> RunInSession(Services& services, Session& session, std::string& location);
  void RecordChild(Context& context, const std::string& id, std::string_view sql,
                   const Result<Outcome>& outcome, Micros started, JsonObject script_statistics);
  void StageChange(storage::WriteBatch& batch);
  JobRecord Ended(const Result<Outcome>& outcome, const std::string& location, Micros now) const;
  void Finish(Services& services, const Result<Outcome>& outcome, const std::string& location);

  catalog::Caller caller_;
  JobRequest request_;
  ReadableFilePtr upload_;
  Cancellation cancellation_;
  // Used by the running thread alone.
  JsonObject extra_statistics_;
  int64_t children_ = 0;
  std::vector<lineage::Process> lineage_;  // to store with its end

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  JobRecord record_;
  RowsPtr rows_;
  const engine::Share* share_ = nullptr;  // while it runs
  std::vector<std::function<void()>> listeners_;
  bool stored_ = false;         // read and set only inside a commit
  bool end_staged_ = false;     // used only inside a commit
  bool change_staged_ = false;  // likewise
  std::atomic<bool> done_ = false;
};

}  // namespace tarn::jobs
