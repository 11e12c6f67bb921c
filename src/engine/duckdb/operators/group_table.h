// A hash table from packed rows to some words of state.
#pragma once

#include "engine/duckdb/operators/packed_rows.h"

namespace tarn::engine {

// A group is its state and then its key. Groups lie one after another, in the order in which they
// were first met. For one thread.
class GroupTable {
 public:
  // A new group starts as `fresh_state`. Both arguments must outlive this.
  GroupTable(duckdb::ClientContext& context, const RowFormat& format,
             std::span<const Word> fresh_state);

  // Sets `states[i]` to the group of `keys[i]`, which it adds if need be. They are valid until the
  // next call.
  void Find(std::span<const Word* const> keys, Word** states);
  // Keeps its memory.
  void Clear();

  size_t size() const { return size_; }
  size_t bytes() const { return (used_ + slot_count_) * sizeof(Word); }
  // How many keys were found in another group than the key before them.
  size_t repeats() const { return repeats_; }

  std::span<Word> groups() { return {groups_.data(), used_}; }
  const Word* KeyOf(const Word* group) const { return group + fresh_state_.size(); }
  size_t Length(const Word* group) const {
    return fresh_state_.size() + format_.Length(KeyOf(group));
  }

 private:
  void MakeRoom(std::span<const Word* const> keys);
  template <typename LengthOf>
  void Find(std::span<const Word* const> keys, Word** states, LengthOf length_of);

  duckdb::ClientContext& context_;
  const RowFormat& format_;
  const std::span<const Word> fresh_state_;
  WordBuffer groups_;
  size_t used_ = 0;
  // Open addressing. A slot has a hash in its high half and one more than the position of its
  // group in its low half, or is zero.
  std::unique_ptr<WordBuffer> slots_;
  size_t slot_count_ = 0;
  size_t size_ = 0;
  size_t repeats_ = 0;
  size_t last_found_ = 0;
};

}  // namespace tarn::engine
