// A driver's output as gcloud follows it: the objects URI.000000000, URI.000000001 and so on, of
// which only the last grows, and after which an empty one marks the end.
#pragma once

#include <mutex>

#include "catalog/buckets.h"
#include "jobs/services.h"

namespace tarn::services::dataproc {

// Output that cannot be stored does not fail its job. Thread-safe, but Flush is for one thread.
class DriverOutput {
 public:
  // Goes on after whatever is at `uri` already.
  DriverOutput(jobs::Services& services, std::string uri);

  void Add(std::string_view text);
  // Stores what has been added.
  void Flush();
  // Ends the output of a driver that is not running.
  static void Close(jobs::Services& services, std::string uri);

 private:
  catalog::ObjectName CurrentName() const;
  Status Store(std::string_view text) const;

  jobs::Services& services_;
  const std::string uri_;
  int64_t index_ = 0;
  std::string current_;  // all that is to be in that object
  std::mutex mutex_;
  std::string added_;
  size_t total_ = 0;
};

}  // namespace tarn::services::dataproc
