#include "engine/cache/keys.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace tarn::engine {
namespace {

constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();

int64_t OrderedBits(double value) {
  const auto bits = std::bit_cast<int64_t>(value + 0.0);
  return value != value ? kGreatest : bits ^ ((bits >> 63) & kGreatest);
}

// Calls `body` with a function from a row to its key.
template <typename Body>
auto WithKeys(Keys keys, Body body) {
  const auto array = [&]<typename T>(T /*width*/) {
    return body([data = static_cast<const T*>(keys.data)](size_t row) { return data[row]; });
  };
  switch (keys.form) {
    case Keys::Form::kUint8:
      return array(uint8_t{});
    case Keys::Form::kUint16:
      return array(uint16_t{});
    case Keys::Form::kUint32:
      return array(uint32_t{});
    case Keys::Form::kInt32:
      return array(int32_t{});
    case Keys::Form::kInt64:
      return array(int64_t{});
    case Keys::Form::kFloat64:
      return body([data = static_cast<const double*>(keys.data)](size_t row) {
        return OrderedBits(data[row]);
      });
    default:
      return body([mask = keys.form == Keys::Form::kRowNumber ? ~uint32_t{0} : 0](size_t row) {
        return static_cast<uint32_t>(row) & mask;
      });
  }
}

// Sets `out[i]` to `convert(key)`.
template <typename T, typename Convert>
void Map(Keys keys, Rows rows, T* __restrict out, Convert convert) {
  WithKeys(keys, [=](auto key) {
    if (rows.picked != nullptr) {
      for (size_t i = 0; i < rows.count; ++i) out[i] = convert(key(rows.picked[i]));
    } else {
      for (size_t i = 0; i < rows.count; ++i) out[i] = convert(key(rows.begin + i));
    }
  });
}

// The number that gives 1 when multiplied by `odd`, modulo 2^64.
uint64_t Inverse(uint64_t odd) {
  uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) inverse *= 2 - odd * inverse;
  return inverse;
}

// For each byte, the positions of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<uint32_t, 8>, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    size_t found = 0;
    for (uint32_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][found++] = bit;
    }
  }
  return table;
}();

}  // namespace

int64_t FloatKey(double value) { return OrderedBits(value); }

int64_t KeyAt(Keys keys, size_t row) {
  return WithKeys(keys, [=](auto key) -> int64_t { return key(row); });
}

TARN_VECTORISED std::pair<int64_t, int64_t> KeyExtremes(Keys keys, size_t begin, size_t count) {
  return WithKeys(keys, [=](auto key) {
    auto low = key(begin);
    auto high = low;
    for (size_t i = 0; i < count; ++i) {
      low = std::min(low, key(begin + i));
      high = std::max(high, key(begin + i));
    }
    return std::pair<int64_t, int64_t>(low, high);
  });
}

TARN_VECTORISED void Expand(Keys keys, Rows rows, int64_t base, int64_t step, int64_t* out) {
  if (step == 1) {
    Map(keys, rows, out, [=](auto key) { return base + key; });
  } else {
    const auto factor = static_cast<uint32_t>(step);
    Map(keys, rows, out, [=](auto key) {
      return base + static_cast<int64_t>(uint64_t{factor} * static_cast<uint32_t>(key));
    });
  }
}

TARN_VECTORISED void Expand(Keys keys, Rows rows, int64_t base, int64_t step, Numeric* out) {
  std::array<int64_t, kZoneRows> narrow;
  Expand(keys, rows, base, step, narrow.data());
  auto* __restrict halves = reinterpret_cast<int64_t*>(out);
  for (size_t i = 0; i < rows.count; ++i) {
    halves[2 * i] = narrow[i];
    halves[2 * i + 1] = narrow[i] >> 63;
  }
}

TARN_VECTORISED void Expand(Keys keys, Rows rows, int64_t base, uint32_t* out) {
  const auto offset = static_cast<uint32_t>(base);
  Map(keys, rows, out, [=](auto key) { return offset + static_cast<uint32_t>(key); });
}

TARN_VECTORISED void AddScaled(Keys keys, size_t count, uint32_t base, uint32_t factor,
                               uint32_t* __restrict out) {
  WithKeys(keys, [=](auto key) {
    for (size_t i = 0; i < count; ++i) out[i] += (static_cast<uint32_t>(key(i)) - base) * factor;
  });
}

TARN_VECTORISED bool Narrow(Keys keys, size_t count, int64_t base, int64_t step, uint32_t greatest,
                            uint32_t* __restrict codes) {
  // An exact division is a product by the inverse; any remainder makes that product huge.
  const int twos = std::countr_zero(static_cast<uint64_t>(step));
  const uint64_t inverse = Inverse(static_cast<uint64_t>(step) >> twos);
  return WithKeys(keys, [=](auto key) {
    uint64_t inexact = 0;
    for (size_t row = 0; row < count; ++row) {
      const uint64_t distance = static_cast<uint64_t>(key(row)) - static_cast<uint64_t>(base);
      const uint64_t quotient = std::rotr(distance * inverse, twos);
      inexact |= quotient > greatest ? 1 : 0;
      codes[row] = static_cast<uint32_t>(quotient);
    }
    return inexact == 0;
  });
}

TARN_VECTORISED void KeepBetween(Keys keys, size_t begin, size_t count, int64_t low, int64_t high,
                                 uint8_t* __restrict keep) {
  WithKeys(keys, [=](auto key) {
    using Key = decltype(key(0));
    using Unsigned = std::make_unsigned_t<Key>;
    const int64_t from = std::max<int64_t>(low, std::numeric_limits<Key>::min());
    const int64_t to = std::min<int64_t>(high, std::numeric_limits<Key>::max());
    if (from > to) {
      std::memset(keep, 0, count);
      return;
    }
    const auto first = static_cast<Unsigned>(from);
    const auto span = static_cast<Unsigned>(static_cast<Unsigned>(to) - first);
    for (size_t i = 0; i < count; ++i) {
      keep[i] &= static_cast<Unsigned>(static_cast<Unsigned>(key(begin + i)) - first) <= span;
    }
  });
}

void KeepListed(Keys keys, size_t begin, size_t count, const uint8_t* listed,
                uint8_t* __restrict keep) {
  WithKeys(keys, [=](auto key) {
    for (size_t i = 0; i < count; ++i) keep[i] &= listed[key(begin + i)];
  });
}

void KeepValid(const uint64_t* validity, size_t begin, size_t count, uint8_t* keep) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(validity) + begin / 8;
  for (size_t i = 0; i < count; i += 8) {
    // Bit n of the byte to the top bit of byte n of a word, and then down to its lowest.
    const uint64_t bits = (bytes[i / 8] * 0x0101010101010101U) & 0x8040201008040201U;
    uint64_t kept = 0;
    std::memcpy(&kept, keep + i, sizeof kept);
    kept &= (bits + 0x7f7f7f7f7f7f7f7fU) >> 7;
    std::memcpy(keep + i, &kept, sizeof kept);
  }
}

TARN_VECTORISED size_t ListKept(const uint8_t* keep, size_t begin, size_t count,
                                uint32_t* __restrict rows) {
  size_t listed = 0;
  for (size_t block = 0; block < count; block += 64) {
    std::array<uint64_t, 8> words;
    std::memcpy(words.data(), keep + block, sizeof words);
    uint64_t any = 0;
    for (const uint64_t word : words) any |= word;
    if (any == 0) continue;
    auto first = static_cast<uint32_t>(begin + block);
    for (const uint64_t word : words) {
      const uint64_t bits = (word * 0x0102040810204080U) >> 56;
      for (size_t i = 0; i < 8; ++i) rows[listed + i] = first + kSetBits[bits][i];
      listed += std::popcount(bits);
      first += 8;
    }
  }
  return listed;
}

}  // namespace tarn::engine
