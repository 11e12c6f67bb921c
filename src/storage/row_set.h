// A compressed set of row numbers in a segment: its deleted rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn::storage {

// Immutable and cheap to copy.
class RowSet {
 public:
  RowSet() = default;
  static Result<RowSet> Decode(std::string_view bytes);
  std::string Encode() const;

  bool empty() const { return bitmap_ == nullptr; }
  size_t size() const;
  RowSet With(std::span<const uint32_t> rows) const;
  // Sets `kept` to the rows of [begin, begin + count) that are not in the set, counted from
  // `begin`.
  void Complement(size_t begin, size_t count, std::vector<uint32_t>& kept) const;
  bool operator==(const RowSet& other) const;

 private:
  struct Bitmap;
  std::shared_ptr<const Bitmap> bitmap_;
};

}  // namespace tarn::storage
