#include "engine/cache/key_filter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tarn::engine {
namespace {

constexpr uint64_t kMostExactBitsForKey = 64;
// This many bits stay in the processor's cache.
constexpr uint64_t kFewBits = uint64_t{1} << 21;
constexpr size_t kKeysInBloomWord = 4;

}  // namespace

// Calls `body` with a function from a key to its word and the bits that it sets there.
template <typename Body>
void KeyFilter::WithLocator(Body body) const {
  if (exact_) {
    // Keys out of range all go to the bit after the last.
    return body([least = least_, beyond = span_ + 1](uint64_t key) {
      const uint64_t bit = std::min(key - least, beyond);
      return std::pair(bit / 64, uint64_t{1} << bit % 64);
    });
  }
  body([words = words_.size()](uint64_t key) {
    const uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    const auto bit = [&](int shift) { return uint64_t{1} << (hash >> shift) % 64; };
    return std::pair((hash >> 32) * words >> 32, bit(26) | bit(20) | bit(14));
  });
}

KeyFilter::KeyFilter(std::span<const int64_t> keys) {
  const auto [least, greatest] = KeyExtremes({Keys::Form::kInt64, keys.data()}, 0, keys.size());
  least_ = least;
  span_ = greatest - least_;
  exact_ = span_ < std::max(kFewBits, kMostExactBitsForKey * keys.size());
  words_.resize(exact_ ? span_ / 64 + 2 : keys.size() / kKeysInBloomWord + 1);
  WithLocator([&](auto locate) {
    for (const int64_t key : keys) {
      const auto [word, bits] = locate(key);
      words_[word] |= bits;
    }
  });
}

size_t KeyFilter::Keep(const int64_t* values, Rows rows, uint32_t* kept) const {
  size_t count = 0;
  WithLocator([&, words = words_.data()](auto locate) {
    for (size_t i = 0; i < rows.count; ++i) {
      const auto [word, bits] = locate(values[i]);
      kept[count] = static_cast<uint32_t>(rows[i]);
      count += (words[word] & bits) == bits ? 1 : 0;
    }
  });
  return count;
}

void JoinKeys::Add(std::span<const int64_t> keys) {
  const std::lock_guard lock(mutex_);
  count_ += keys.size();
  if (count_ <= most_) {
    keys_.insert(keys_.end(), keys.begin(), keys.end());
  } else {
    keys_ = std::vector<int64_t>();
  }
}

void JoinKeys::Publish() {
  const std::lock_guard lock(mutex_);
  if (!keys_.empty()) filter_ = std::make_shared<const KeyFilter>(std::exchange(keys_, {}));
}

std::shared_ptr<const KeyFilter> JoinKeys::filter() const {
  const std::lock_guard lock(mutex_);
  return filter_;
}

}  // namespace tarn::engine
