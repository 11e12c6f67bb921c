#include "engine/cache/column_cache.h"

#include <algorithm>

namespace tarn::engine {
namespace {

// A column with the memory that it counts for.
struct CountedColumn {
  ScanColumn column;
  MemoryReservation reservation;
};

}  // namespace

ColumnCache::ColumnCache(MemoryBudget& memory) : memory_(memory) {
  memory_.SetReclaimer([this](size_t wanted) {
    const std::lock_guard lock(mutex_);
    // Columns that scans hold free nothing yet, so go by what the budget sees.
    const size_t used = memory_.used();
    const size_t target = used - std::min(used, wanted);
    while (!entries_.empty() && memory_.used() > target) Erase(std::prev(entries_.end()));
  });
}

ColumnCache::~ColumnCache() { memory_.SetReclaimer(nullptr); }

std::string ColumnCache::FieldKey(const Field& field) {
  return Format("{}:{}:{}:{}:", field.id, field.name.size(), field.name, field.type.ToString());
}

Result<ScanColumnPtr> ColumnCache::Get(const ColumnSourcePtr& source, const Field& field,
                                       std::string_view field_key) {
  const std::string_view source_key = source->cache_key();
  std::string key;
  if (!source_key.empty()) {
    key.reserve(field_key.size() + source_key.size());
    key.append(field_key).append(source_key);
    if (ScanColumnPtr found = Find(key)) return found;
  }
  TARN_TRY(DecodedColumn decoded, source->Read(field));
  if ((decoded.codes ? decoded.codes->size() : decoded.values.size) != source->rows()) {
    return MakeError(Reason::kDataLoss, "Column {} has the wrong number of rows", field.name);
  }
  if (key.empty()) return std::make_shared<const ScanColumn>(WrapColumn(std::move(decoded)));

  auto counted =
      std::make_shared<CountedColumn>(PackColumn(std::move(decoded)), MemoryReservation(memory_));
  TARN_CHECK(counted->reservation.Grow(counted->column.bytes));
  ScanColumnPtr column(counted, &counted->column);
  Insert({std::move(key), column, source, SteadyNow()});
  return column;
}

void ColumnCache::DropOrphans(Micros time) {
  const std::lock_guard lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->used < time && entry->source.expired() ? Erase(entry) : std::next(entry);
  }
}

size_t ColumnCache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

ScanColumnPtr ColumnCache::Find(std::string_view key) {
  const Micros now = SteadyNow();
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  found->second->used = now;
  return found->second->column;
}

void ColumnCache::Insert(Entry entry) {
  // Once the cache is full, most newcomers are the next to go. A table that is larger than the
  // cache then keeps part of itself there, where each scan would otherwise flush it all.
  constexpr size_t kOneFavouredIn = 4;
  const size_t capacity = memory_.limit() / 2;
  const size_t bytes = entry.column->bytes;
  const std::lock_guard lock(mutex_);
  if (bytes > capacity || index_.contains(entry.key)) return;
  const bool favoured = bytes_ + bytes <= capacity || ++insertions_ % kOneFavouredIn == 0;
  EvictDownTo(capacity - bytes);
  const auto inserted =
      entries_.insert(favoured ? entries_.begin() : entries_.end(), std::move(entry));
  index_.emplace(inserted->key, inserted);
  bytes_ += bytes;
}

void ColumnCache::EvictDownTo(size_t bytes) {
  while (bytes_ > bytes) Erase(std::prev(entries_.end()));
}

ColumnCache::Entries::iterator ColumnCache::Erase(Entries::iterator entry) {
  bytes_ -= entry->column->bytes;
  index_.erase(entry->key);
  return entries_.erase(entry);
}

}  // namespace tarn::engine
