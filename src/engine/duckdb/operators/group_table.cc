#include "engine/duckdb/operators/group_table.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tarn::engine {
namespace {

// Rows ahead for which a slot is fetched. Its group is fetched half as far ahead.
constexpr size_t kLookAhead = 32;
constexpr size_t kSlotsForGroup = 3;
constexpr size_t kMostCachedSlots = 16'384;

bool SameWords(const Word* a, const Word* b, size_t count) {
  // Word by word: rows of different lengths differ before the shorter one ends.
  for (size_t i = 0; i < count; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace

GroupTable::GroupTable(duckdb::ClientContext& context, const RowFormat& format,
                       std::span<const Word> fresh_state)
    : context_(context), format_(format), fresh_state_(fresh_state), groups_(context) {}

void GroupTable::MakeRoom(std::span<const Word* const> keys) {
  size_t words = used_ + keys.size() * fresh_state_.size();
  format_.WithLength([&](auto length_of) {
    for (const Word* key : keys) words += length_of(key);
  });
  if (words >= std::numeric_limits<uint32_t>::max()) {
    throw duckdb::OutOfMemoryException("A hash table is too large");
  }
  groups_.Reserve(words, used_);
  const size_t wanted = std::bit_ceil(kSlotsForGroup * (size_ + keys.size()));
  if (wanted <= slot_count_) return;
  auto larger = std::make_unique<WordBuffer>(context_);
  larger->Reserve(wanted);
  Word* slots = larger->data();
  std::fill_n(slots, wanted, 0);
  for (const Word slot : std::span(slots_ ? slots_->data() : nullptr, slot_count_)) {
    size_t at = slot >> 32 & (wanted - 1);
    while (slot != 0 && slots[at] != 0) at = (at + 1) & (wanted - 1);
    slots[at] |= slot;
  }
  slots_ = std::move(larger);
  slot_count_ = wanted;
}

void GroupTable::Find(std::span<const Word* const> keys, Word** states) {
  MakeRoom(keys);
  format_.WithLength([&](auto length_of) { Find(keys, states, length_of); });
}

// Members are copied, since a store of a word could change them for all that the compiler knows.
template <typename LengthOf>
void GroupTable::Find(std::span<const Word* const> keys, Word** states, LengthOf length_of) {
  Word* const slots = slots_->data();
  Word* const groups = groups_.data();
  const size_t mask = slot_count_ - 1;
  const std::span<const Word> fresh = fresh_state_;
  const size_t fetched = slot_count_ > kMostCachedSlots ? keys.size() : 0;
  size_t used = used_;
  size_t added = 0;
  size_t last = last_found_;
  size_t changes = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Word* key = keys[i];
    const Word hash = RowFormat::HashOf(key);
    const size_t length = length_of(key);
    if (i + kLookAhead < fetched) {
      __builtin_prefetch(slots + (keys[i + kLookAhead][0] & mask));
      const Word* soon = groups + static_cast<uint32_t>(slots[keys[i + kLookAhead / 2][0] & mask]);
      __builtin_prefetch(soon - 1);
      __builtin_prefetch(soon + fresh.size() + length - 2);
    }
    size_t found = 0;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
      const Word slot = slots[at];
      if (slot == 0) {
        found = std::exchange(used, used + fresh.size() + length);
        slots[at] = hash << 32 | (found + 1);
        CopyWords(fresh.data(), fresh.size(), groups + found);
        CopyWords(key, length, groups + found + fresh.size());
        ++added;
        break;
      }
      found = static_cast<uint32_t>(slot) - 1;
      if (slot >> 32 == hash && SameWords(key, groups + found + fresh.size(), length)) break;
    }
    states[i] = groups + found;
    changes += std::exchange(last, found) != found ? 1 : 0;
  }
  used_ = used;
  size_ += added;
  last_found_ = last;
  repeats_ += changes - std::min(changes, added);
}

void GroupTable::Clear() {
  if (size_ > 0) std::fill_n(slots_->data(), slot_count_, 0);
  used_ = size_ = repeats_ = 0;
}

}  // namespace tarn::engine
