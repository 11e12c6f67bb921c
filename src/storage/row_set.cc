#include "storage/row_set.h"

#include <roaring/roaring.h>

namespace tarn::storage {

struct RowSet::Bitmap {
  explicit Bitmap(roaring_bitmap_t* owned) : bits(owned) {}
  Bitmap(const Bitmap&) = delete;
  ~Bitmap() { roaring_bitmap_free(bits); }

  roaring_bitmap_t* bits;
};

Result<RowSet> RowSet::Decode(std::string_view bytes) {
  RowSet set;
  if (bytes.empty()) return set;
  roaring_bitmap_t* bits = roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (bits != nullptr) set.bitmap_ = std::make_shared<const Bitmap>(bits);
  if (bits == nullptr || !roaring_bitmap_internal_validate(bits, nullptr)) {
    return MakeError(Reason::kDataLoss, "A stored set of deleted rows is damaged");
  }
  return set;
}

std::string RowSet::Encode() const {
  if (empty()) return {};
  std::string bytes(roaring_bitmap_portable_size_in_bytes(bitmap_->bits), '\0');
  roaring_bitmap_portable_serialize(bitmap_->bits, bytes.data());
  return bytes;
}

size_t RowSet::size() const { return empty() ? 0 : roaring_bitmap_get_cardinality(bitmap_->bits); }

RowSet RowSet::With(std::span<const uint32_t> rows) const {
  if (rows.empty()) return *this;
  roaring_bitmap_t* bits = empty() ? roaring_bitmap_create() : roaring_bitmap_copy(bitmap_->bits);
  roaring_bitmap_add_many(bits, rows.size(), rows.data());
  roaring_bitmap_run_optimize(bits);
  RowSet set;
  set.bitmap_ = std::make_shared<const Bitmap>(bits);
  return set;
}

void RowSet::Complement(size_t begin, size_t count, std::vector<uint32_t>& kept) const {
  kept.resize(count);
  uint32_t* out = kept.data();
  uint32_t row = 0;
  if (!empty()) {
    roaring_uint32_iterator_t member;
    roaring_iterator_init(bitmap_->bits, &member);
    roaring_uint32_iterator_move_equalorlarger(&member, static_cast<uint32_t>(begin));
    for (; member.has_value && member.current_value < begin + count; ++row) {
      while (begin + row < member.current_value) *out++ = row++;
      roaring_uint32_iterator_advance(&member);
    }
  }
  while (row < count) *out++ = row++;
  kept.resize(out - kept.data());
}

bool RowSet::operator==(const RowSet& other) const {
  if (bitmap_ == other.bitmap_) return true;
  return !empty() && !other.empty() && roaring_bitmap_equals(bitmap_->bits, other.bitmap_->bits);
}

}  // namespace tarn::storage
