// Zigzag varints and length-prefixed bytes: the primitives of Tarn's own records, and of Avro.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tarn::formats {

inline void PutInteger(std::string& out, int64_t value) {
  uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) out += static_cast<char>(bits | 0x80);
  out += static_cast<char>(bits);
}

inline void PutBytes(std::string& out, std::string_view bytes) {
  PutInteger(out, std::ssize(bytes));
  out += bytes;
}

// The value as it lies in memory, which is little-endian.
template <typename T>
void PutFixed(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Reads what the functions above wrote. Once a read runs out of bytes, it and all later reads give
// zero or nothing and `ok` is false, so callers check once for many reads.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  // True if all was read, and no more.
  bool finished() const { return ok_ && rest_.empty(); }
  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  uint64_t Unsigned() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return bits;
    }
    Fail();
    return 0;
  }

  int64_t Integer() {
    const uint64_t bits = Unsigned();
    return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  }

  // The number of things to follow, each of which takes at least a byte.
  size_t Count() {
    const auto count = static_cast<uint64_t>(Integer());
    if (count > rest_.size()) Fail();
    return ok_ ? count : 0;
  }

  std::string_view Raw(size_t size) {
    if (size > rest_.size()) Fail();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view Bytes() { return Raw(Count()); }

  template <typename T>
  T Fixed() {
    T value{};
    const std::string_view bytes = Raw(sizeof value);
    if (ok_) std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tarn::formats
