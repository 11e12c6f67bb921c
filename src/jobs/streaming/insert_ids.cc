#include "jobs/streaming/insert_ids.h"

#include <absl/hash/hash.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <mutex>

namespace tarn::jobs {
namespace {

constexpr Micros kGenerationTime = kMinute;
constexpr size_t kGenerationSize = 1'000'000;

using KeySet = boost::unordered_flat_set<InsertIds::Key>;

}  // namespace

// Ids are forgotten a generation at a time, which costs nothing for each.
struct InsertIds::Impl {
  std::mutex mutex;
  KeySet newer;
  KeySet older;
  Micros newer_since = 0;
};

InsertIds::InsertIds() : impl_(std::make_unique<Impl>()) {}
InsertIds::~InsertIds() = default;

// Two unrelated hashes, since a collision would drop a row.
InsertIds::Key InsertIds::KeyOf(std::string_view table, std::string_view insert_id) {
  const std::hash<std::string_view> hash;
  return {absl::HashOf(table, insert_id), hash(table) * 31 + hash(insert_id)};
}

std::vector<bool> InsertIds::FindRepeats(std::span<const Key> keys, Micros now) {
  Expire(now);
  std::vector<bool> repeats(keys.size());
  KeySet earlier(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) repeats[i] = !earlier.insert(keys[i]).second;
  const std::lock_guard lock(impl_->mutex);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (impl_->newer.contains(keys[i]) || impl_->older.contains(keys[i])) repeats[i] = true;
  }
  return repeats;
}

void InsertIds::Remember(std::span<const Key> keys) {
  const std::lock_guard lock(impl_->mutex);
  impl_->newer.insert(keys.begin(), keys.end());
}

void InsertIds::Expire(Micros now) {
  const std::lock_guard lock(impl_->mutex);
  const Micros age = now - impl_->newer_since;
  if (age < kGenerationTime && impl_->newer.size() < kGenerationSize) return;
  impl_->older = std::exchange(impl_->newer, KeySet());
  if (age >= 2 * kGenerationTime) impl_->older = KeySet();
  impl_->newer_since = now;
}

}  // namespace tarn::jobs
