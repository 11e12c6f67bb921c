// The keys that a join will look for, so that a scan can drop other rows before it reads them.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/cache/keys.h"

namespace tarn::engine {

// Holds all the integers that it was made from and, unless they lie close together, about one in a
// hundred of the others. Immutable.
class KeyFilter {
 public:
  // `keys` is not empty.
  explicit KeyFilter(std::span<const int64_t> keys);

  // Lists those of `rows` whose `values[i]` it holds, and returns their number. `kept` may be
  // `rows.picked`.
  size_t Keep(const int64_t* values, Rows rows, uint32_t* kept) const;

 private:
  template <typename Body>
  void WithLocator(Body body) const;

  bool exact_;  // a bit for each number from `least_` on; or else a Bloom filter
  uint64_t least_;
  uint64_t span_;
  std::vector<uint64_t> words_;
};

// Gathers a join's keys while its hash table is built. Thread-safe.
class JoinKeys {
 public:
  // With more than `most` keys there will be no filter.
  explicit JoinKeys(size_t most) : most_(most) {}

  void Add(std::span<const int64_t> keys);
  // After the last Add.
  void Publish();
  // nullptr until then.
  std::shared_ptr<const KeyFilter> filter() const;

 private:
  const size_t most_;
  mutable std::mutex mutex_;
  size_t count_ = 0;
  std::vector<int64_t> keys_;
  std::shared_ptr<const KeyFilter> filter_;
};

}  // namespace tarn::engine
