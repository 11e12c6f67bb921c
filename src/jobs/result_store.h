// Query results, kept for a day as anonymous tables that only their owner can read, and the cache
// that finds one again. Results are never synced: they survive the process, not power loss.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "jobs/rows.h"
#include "storage/meta_store.h"

namespace tarn::jobs {

inline constexpr Micros kResultLifetime = kDay;

struct StoredResult {
  catalog::TableName name;
  std::string location;
  Micros created = 0;
  RowsPtr rows;
};

// Thread-safe.
class ResultStore {
 public:
  ResultStore(storage::DataDirectory& directory, storage::MetaStore& meta, const Clock& clock)
      : directory_(directory), meta_(meta), clock_(clock) {}

  // Stores the rows that `produce` gives its sink. A small result goes into the metadata store,
  // and a larger one into a file as it arrives.
  Result<StoredResult> Write(const catalog::Caller& caller, const std::string& project,
                             const std::string& location, const Schema& schema,
                             const std::function<Status(const BatchSink&)>& produce);

  // The id of the hidden dataset that a member's results are named in.
  static std::string DatasetOf(const catalog::Caller& caller);
  // Whether `name` has the form of an anonymous table.
  static bool Holds(const catalog::TableName& name);
  // `notFound` once it has expired.
  Result<StoredResult> Read(const catalog::Caller& caller, const catalog::TableName& name);

  // `key` is all that the result depends on, the caller included. Only its hash is kept, in memory.
  void Remember(std::string_view key, const catalog::TableName& name);
  std::optional<catalog::TableName> Recall(std::string_view key);

  // Removes the results that have expired.
  Status Maintain();
  PageCache& pages() { return pages_; }

 private:
  Result<StoredResult> Open(const catalog::TableName& name, std::string_view record);

  storage::DataDirectory& directory_;
  storage::MetaStore& meta_;
  const Clock& clock_;
  PageCache pages_;
  std::mutex mutex_;
  std::unordered_map<std::string, catalog::TableName> remembered_;
  std::deque<std::string> remembered_order_;
};

}  // namespace tarn::jobs
