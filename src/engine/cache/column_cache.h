// Decoded columns, kept between queries. Their sources never change, so nothing here goes stale.
#pragma once

#include <list>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "engine/cache/scan_column.h"

namespace tarn::engine {

// Takes at most half of the budget, and is the first to give way when others need it. A column
// that is in use stays valid, and counted, after it is evicted. Thread-safe.
class ColumnCache {
 public:
  // Becomes the reclaimer of `memory`.
  explicit ColumnCache(MemoryBudget& memory);
  ~ColumnCache();

  // What tells `field` from the other columns of a source.
  static std::string FieldKey(const Field& field);
  Result<ScanColumnPtr> Get(const ColumnSourcePtr& source, const Field& field,
                            std::string_view field_key);

  // Forgets the columns last used before `time` (SteadyNow) whose sources have gone.
  void DropOrphans(Micros time);
  size_t bytes() const;

 private:
  struct Entry {
    std::string key;
    ScanColumnPtr column;
    std::weak_ptr<const ColumnSource> source;
    Micros used;
  };
  using Entries = std::list<Entry>;

  ScanColumnPtr Find(std::string_view key);
  void Insert(Entry entry);
  // These two require the lock.
  void EvictDownTo(size_t bytes);
  Entries::iterator Erase(Entries::iterator entry);

  MemoryBudget& memory_;
  mutable std::mutex mutex_;
  Entries entries_;  // the next to go is last
  std::unordered_map<std::string_view, Entries::iterator> index_;
  size_t bytes_ = 0;
  size_t insertions_ = 0;
};

}  // namespace tarn::engine
