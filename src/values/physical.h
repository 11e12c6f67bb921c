// How each type's values lie in memory. The engine uses the same layouts, so columns pass to and
// from it without a copy.
//
//   BOOL bool        INT64 int64_t      FLOAT64 double       NUMERIC Numeric
//   DATE Date        TIME Time          DATETIME Datetime    TIMESTAMP Timestamp
//   INTERVAL Interval                   RANGE Range          ARRAY ArrayEntry and a child column
//   STRUCT a child column for each field
//   Text holds STRING (valid UTF-8), BYTES, JSON (canonical text: no spaces, keys sorted),
//   GEOGRAPHY (WKB) and BIGNUMERIC (the value times 10^38 as 32 big-endian bytes of two's
//   complement with the top bit flipped, so that byte order is numeric order).
#pragma once

#include <compare>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "values/type.h"

namespace tarn {

using Int128 = __int128;

struct [[gnu::packed, gnu::aligned(8)]] Numeric {
  Int128 scaled;  // the value times 10^9
  auto operator<=>(const Numeric&) const = default;
};

struct Date {
  int32_t days;  // since 1970-01-01
  auto operator<=>(const Date&) const = default;
};

struct Time {
  int64_t micros;  // since midnight
  auto operator<=>(const Time&) const = default;
};

struct Datetime {
  int64_t micros;  // since 1970-01-01 00:00:00 in no zone
  auto operator<=>(const Datetime&) const = default;
};

struct Timestamp {
  int64_t micros;  // since the Unix epoch
  auto operator<=>(const Timestamp&) const = default;
};

struct Interval {
  int32_t months;
  int32_t days;
  int64_t micros;

  // What intervals compare by: a month counts as 30 days and a day as 24 hours.
  Int128 TotalMicros() const { return (Int128{months} * 30 + days) * 86'400'000'000 + micros; }
};

// [start, end) in the element type's unit. Read as a signed 128-bit integer it sorts as RANGE does.
class Range {
 public:
  Range() = default;
  // An absent bound is UNBOUNDED.
  Range(std::optional<int64_t> start, std::optional<int64_t> end)
      : end_(static_cast<uint64_t>(end.value_or(kAfterAll)) ^ kSignBit),
        start_(start.value_or(kBeforeAll)) {}

  std::optional<int64_t> start() const { return Bound(lowest()); }
  std::optional<int64_t> end() const { return Bound(highest()); }
  // The bounds, with UNBOUNDED as the extreme integers.
  int64_t lowest() const { return start_; }
  int64_t highest() const { return static_cast<int64_t>(end_ ^ kSignBit); }

 private:
  static constexpr int64_t kBeforeAll = std::numeric_limits<int64_t>::min() + 1;
  static constexpr int64_t kAfterAll = std::numeric_limits<int64_t>::max();
  static constexpr uint64_t kSignBit = uint64_t{1} << 63;
  static std::optional<int64_t> Bound(int64_t value) {
    return value == kBeforeAll || value == kAfterAll ? std::nullopt : std::optional(value);
  }

  uint64_t end_;
  int64_t start_;
};

// Up to 12 bytes in place, zero-padded; otherwise the first four and a pointer to them all.
class Text {
 public:
  static constexpr size_t kInlineBytes = 12;

  Text() = default;
  // Longer bytes are not copied, and must outlive this.
  explicit Text(std::string_view bytes) : size_(static_cast<uint32_t>(bytes.size())) {
    const char* data = bytes.data();
    if (size_ > kInlineBytes) {
      std::memcpy(head_, data, kPrefixBytes);
      std::memcpy(head_ + kPrefixBytes, static_cast<const void*>(&data), sizeof data);
    } else if (size_ > 0) {
      std::memcpy(head_, data, size_);
    }
  }

  size_t size() const { return size_; }
  // Points into this object when the bytes are short, so never call it on a temporary.
  std::string_view view() const {
    if (size_ <= kInlineBytes) return {head_, size_};
    const char* data = nullptr;
    std::memcpy(static_cast<void*>(&data), head_ + kPrefixBytes, sizeof data);
    return {data, size_};
  }

 private:
  static constexpr size_t kPrefixBytes = 4;

  alignas(8) uint32_t size_ = 0;
  char head_[kInlineBytes] = {};
};

// Rows [offset, offset + length) of the child column.
struct ArrayEntry {
  uint64_t offset;
  uint64_t length;
};

static_assert(sizeof(Numeric) == 16 && alignof(Numeric) == 8 && sizeof(Text) == 16);

// No STRING, BYTES, JSON or ARRAY value may grow past this.
inline constexpr size_t kMaxValueBytes = size_t{100} << 20;

constexpr bool IsText(TypeKind kind) {
  return kind == TypeKind::kString || kind == TypeKind::kBytes || kind == TypeKind::kJson ||
         kind == TypeKind::kGeography || kind == TypeKind::kBigNumeric;
}

// The bytes that a row takes in a column's data.
constexpr size_t PhysicalWidth(TypeKind kind) {
  switch (kind) {
    case TypeKind::kStruct:
      return 0;
    case TypeKind::kBool:
      return 1;
    case TypeKind::kDate:
      return 4;
    case TypeKind::kInt64:
    case TypeKind::kFloat64:
    case TypeKind::kTime:
    case TypeKind::kDatetime:
    case TypeKind::kTimestamp:
      return 8;
    default:
      return 16;
  }
}

}  // namespace tarn
