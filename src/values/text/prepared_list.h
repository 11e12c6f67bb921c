// Preparing a list of patterns or paths once for all the rows that repeat it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn {

// Remembers T::Prepare of the text last seen at each place.
template <typename T>
class PreparedList {
 public:
  // Valid until the next call.
  const Result<T>& At(size_t place, std::string_view text) {
    if (place >= entries_.size()) entries_.resize(place + 1);
    Entry& entry = entries_[place];
    if (!entry.prepared || entry.text != text) {
      entry.prepared.emplace(T::Prepare(text));
      entry.text = text;
    }
    return *entry.prepared;
  }

 private:
  struct Entry {
    std::string text;
    std::optional<Result<T>> prepared;
  };

  std::vector<Entry> entries_;
};

}  // namespace tarn
