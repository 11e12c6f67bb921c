// A list of characters or bytes, as TRIM, TRANSLATE and INITCAP take one.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/result.h"
#include "values/text/utf8.h"

namespace tarn {

template <typename Units>
class CharacterSet {
 public:
  static Result<CharacterSet> Prepare(std::string_view text) {
    CharacterSet set;
    uint32_t place = 0;
    for (size_t at = 0; at < text.size();) {
      const char32_t unit = Units::Read(text, at);
      ++place;
      if (unit >= set.low_.size()) {
        set.high_.emplace_back(unit, place);
      } else if (std::exchange(set.low_[unit], place) != 0) {
        set.repeats_ = true;
      }
    }
    std::ranges::sort(set.high_);
    set.repeats_ |= std::ranges::adjacent_find(set.high_, {}, &Entry::first) != set.high_.end();
    return set;
  }

  // Where `unit` stands in the list, from 1; 0 if it is absent.
  uint32_t PlaceOf(char32_t unit) const {
    if (unit < low_.size()) return low_[unit];
    const auto found = std::ranges::lower_bound(high_, unit, {}, &Entry::first);
    return found != high_.end() && found->first == unit ? found->second : 0;
  }
  bool Contains(char32_t unit) const { return PlaceOf(unit) != 0; }
  bool repeats() const { return repeats_; }

 private:
  using Entry = std::pair<char32_t, uint32_t>;

  std::array<uint32_t, 256> low_ = {};
  std::vector<Entry> high_;
  bool repeats_ = false;
};

}  // namespace tarn
