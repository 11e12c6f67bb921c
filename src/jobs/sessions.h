// BigQuery sessions: state that outlives a job. They are kept in memory, and end with the server.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "jobs/context.h"

namespace tarn::jobs {

// Thread-safe.
class Sessions {
 public:
  explicit Sessions(Services& services) : services_(services) {}

  // The session `id` of this caller, for one job at a time. With no id, a new one: if `keep`,
  // under a new id, and otherwise only for this job.
  Result<std::unique_ptr<Session>> Take(const catalog::Caller& caller, const std::string& id,
                                        bool keep);
  // Takes it back after the job, ending it unless it has an id. `id` is the one that it had.
  void Return(const std::string& id, std::unique_ptr<Session> session);

  // Takes the session and ends it.
  Status Abort(const catalog::Caller& caller, const std::string& id);
  // Nothing if there is no such session.
  std::optional<Micros> Expiry(const std::string& id);

  // Ends the sessions that have been idle for a day or open for a week.
  void Maintain();
  // Drops the temporary datasets that a crash left.
  Status DropLeftovers();

 private:
  struct Entry {
    std::string member;
    Micros created;
    Micros used;
    std::unique_ptr<Session> idle;  // nullptr while a job has it

    Micros expiry() const { return std::min(used + kDay, created + 7 * kDay); }
  };

  void End(Session& session);

  Services& services_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tarn::jobs
