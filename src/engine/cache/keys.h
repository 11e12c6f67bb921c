// The inner loops of a scan, over numbers that stand for a column's values and order as they do.
// Each runs with the widest vector instructions that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "values/physical.h"
#include "values/vectorised.h"

namespace tarn::engine {

// A scan judges, filters and hands over this many rows at a time.
inline constexpr size_t kZoneRows = 2048;

// `count` rows of a column: those in `picked`, which ascend, or else those from `begin` on.
struct Rows {
  size_t begin = 0;
  size_t count = 0;
  const uint32_t* picked = nullptr;

  size_t operator[](size_t index) const {
    return picked != nullptr ? picked[index] : begin + index;
  }
};

// A number for each row of a column.
struct Keys {
  enum class Form : uint8_t {
    kNone,  // the column has no keys
    kZero,
    kRowNumber,
    kUint8,
    kUint16,
    kUint32,
    kInt32,
    kInt64,
    kFloat64,  // as FloatKey gives them
  };

  Form form = Form::kNone;
  const void* data = nullptr;
};

// An integer that compares as the engine compares FLOAT64: both zeros alike, and NaN above all.
int64_t FloatKey(double value);

// The least and the greatest key of a run of rows, which is not empty.
std::pair<int64_t, int64_t> KeyExtremes(Keys keys, size_t begin, size_t count);
int64_t KeyAt(Keys keys, size_t row);

// Sets `out[i]` to `base + step * key` for each of `rows`. The results must fit.
void Expand(Keys keys, Rows rows, int64_t base, int64_t step, int64_t* out);
void Expand(Keys keys, Rows rows, int64_t base, int64_t step, Numeric* out);
void Expand(Keys keys, Rows rows, int64_t base, uint32_t* out);
// Adds `(key - base) * factor` to `out[i]` for `count` rows, modulo 2^32.
void AddScaled(Keys keys, size_t count, uint32_t base, uint32_t factor, uint32_t* out);

// Sets `codes[i]` to `(key - base) / step` for `count` rows. False if one leaves a remainder.
// Requires keys from `base` to `base + step * greatest`, and a `step` that is a power of ten.
bool Narrow(Keys keys, size_t count, int64_t base, int64_t step, uint32_t greatest,
            uint32_t* codes);

// These clear `keep[i]`, which is 0 or 1, unless row `begin + i` passes.
void KeepBetween(Keys keys, size_t begin, size_t count, int64_t low, int64_t high, uint8_t* keep);
void KeepListed(Keys keys, size_t begin, size_t count, const uint8_t* listed, uint8_t* keep);
// `begin` is a multiple of 64.
void KeepValid(const uint64_t* validity, size_t begin, size_t count, uint8_t* keep);

// Lists `begin + i` for each `keep[i]` that is set, and returns how many there are. `keep` is
// cleared from `count` to kZoneRows, and `rows` has room for kZoneRows.
size_t ListKept(const uint8_t* keep, size_t begin, size_t count, uint32_t* rows);

}  // namespace tarn::engine
