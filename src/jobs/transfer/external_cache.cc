#include "jobs/transfer/external_cache.h"

namespace tarn::jobs {

std::shared_ptr<void> ExternalCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value;
}

void ExternalCache::Keep(const std::string& key, std::shared_ptr<void> value, Cost cost,
                         Cost limit) {
  std::list<Entry> evicted;  // freed outside the lock
  const std::lock_guard lock(mutex_);
  if (by_key_.contains(key)) return;
  entries_.push_front({key, std::move(value), cost});
  by_key_[key] = entries_.begin();
  total_ = {total_.memory + cost.memory, total_.disk + cost.disk};
  while (total_.memory > limit.memory || total_.disk > limit.disk) {
    const Entry& oldest = entries_.back();
    total_ = {total_.memory - oldest.cost.memory, total_.disk - oldest.cost.disk};
    by_key_.erase(oldest.key);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }
}

}  // namespace tarn::jobs
