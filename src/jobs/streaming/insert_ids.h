// The insert ids of lately streamed rows, so that a request that is sent again adds nothing.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace tarn::jobs {

// It remembers an id for a minute or two, or until a million later ones have come. Thread-safe.
class InsertIds {
 public:
  using Key = std::pair<uint64_t, uint64_t>;

  InsertIds();
  ~InsertIds();

  // `table` must differ between tables, and between two that had one name in turn.
  static Key KeyOf(std::string_view table, std::string_view insert_id);

  // For each key, whether it is remembered or comes earlier in `keys`.
  std::vector<bool> FindRepeats(std::span<const Key> keys, Micros now);
  // Call it only once the rows are durable, as their repeats will be acknowledged and dropped.
  void Remember(std::span<const Key> keys);
  // Frees what is too old to count.
  void Expire(Micros now);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::jobs
