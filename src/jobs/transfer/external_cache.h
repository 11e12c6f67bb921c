// What has been worked out from the files of external tables, kept for later queries.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace tarn::jobs {

// A key holds an object's generation, so an entry is never stale. It must go before the TableStore
// does. Thread-safe.
class ExternalCache {
 public:
  struct Cost {
    int64_t memory = 0;
    int64_t disk = 0;
  };

  // nullptr if there is none.
  std::shared_ptr<void> Find(const std::string& key);
  // Evicts the entries that were used least lately, to stay within `limit`.
  void Keep(const std::string& key, std::shared_ptr<void> value, Cost cost, Cost limit);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<void> value;
    Cost cost;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string, std::list<Entry>::iterator> by_key_;
  Cost total_;
};

}  // namespace tarn::jobs
