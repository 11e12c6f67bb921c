#include "engine/subtotal_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace tarn::engine {
namespace {

constexpr size_t kMostBytes = size_t{64} << 20;
// An array of this many groups always pays.
constexpr size_t kFewGroups = 4096;
// A small array is kept several times over and rows take the copies in turn, so that a row need not
// wait for the sum of the one before.
constexpr uint32_t kCopies = 4;
constexpr size_t kMostCopiedWords = 1024;
// Short of where a sum would leave its type, whatever rounding does to a bound.
constexpr double kMostMagnitude = 0x1p62;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsNull(const uint64_t* validity, size_t row) {
  return validity != nullptr && (validity[row / 64] >> (row % 64) & 1) == 0;
}

void SetNull(uint64_t* validity, size_t row) { validity[row / 64] &= ~(uint64_t{1} << (row % 64)); }

// Calls `body` with the value that a measure starts from and the function that takes in another.
template <typename Body>
void WithMeasure(Measure measure, Body body) {
  constexpr Numeric kMostNumeric{~(Int128{1} << 127)};
  constexpr auto kSum = [](auto a, auto b) { return a + b; };
  constexpr auto kMin = [](auto a, auto b) { return b < a ? b : a; };
  constexpr auto kMax = [](auto a, auto b) { return a < b ? b : a; };
  switch (measure) {
    case Measure::kCount:
      return;
    case Measure::kIntegerSum:
      return body(int64_t{0}, kSum);
    case Measure::kIntegerMin:
      return body(std::numeric_limits<int64_t>::max(), kMin);
    case Measure::kIntegerMax:
      return body(std::numeric_limits<int64_t>::min(), kMax);
    case Measure::kFloatSum:
      return body(0.0, kSum);
    case Measure::kFloatMin:
      return body(std::nan(""), [](double a, double b) { return b < a || a != a ? b : a; });
    case Measure::kFloatMax:
      return body(-kInfinity, [](double a, double b) { return b > a || b != b ? b : a; });
    case Measure::kNumericSum:
      return body(Numeric{0}, [](Numeric a, Numeric b) { return Numeric{a.scaled + b.scaled}; });
    case Measure::kNumericMin:
      return body(kMostNumeric, kMin);
    case Measure::kNumericMax:
      return body(Numeric{-kMostNumeric.scaled}, kMax);
  }
}

template <typename T, typename Combine>
void Update(int64_t* cell, T value, Combine combine) {
  T so_far;
  std::memcpy(&so_far, cell, sizeof(T));
  so_far = combine(so_far, value);
  std::memcpy(cell, &so_far, sizeof(T));
}

// All rows belong to the group of `cell`.
TARN_VECTORISED void FoldTogether(Measure measure, const void* data, size_t rows, int64_t* cell) {
  WithMeasure(measure, [=]<typename T>(T start, auto combine) {
    constexpr size_t kLanes = sizeof(T) == sizeof(int64_t) ? 16 : 2;
    const T* values = static_cast<const T*>(data);
    std::array<T, kLanes> lanes;
    lanes.fill(start);
    const size_t whole = rows - rows % kLanes;
    for (size_t row = 0; row < whole; row += kLanes) {
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane) {
        lanes[lane] = combine(lanes[lane], values[row + lane]);
      }
    }
    for (size_t row = whole; row < rows; ++row) start = combine(start, values[row]);
    for (const T& lane : lanes) start = combine(start, lane);
    Update(cell, start, combine);
  });
}

void FoldApart(Measure measure, const ChunkColumn& input, size_t rows, const uint32_t* groups,
               int64_t* cells) {
  WithMeasure(measure, [&]<typename T>(T /*start*/, auto combine) {
    const T* values = static_cast<const T*>(input.numbers.data);
    if (input.validity == nullptr && !input.constant) {
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) Update(cells + groups[row], values[row], combine);
      return;
    }
    const size_t mask = input.constant ? 0 : ~size_t{0};
    for (size_t row = 0; row < rows; ++row) {
      if (IsNull(input.validity, row & mask)) continue;
      Update(cells + groups[row], values[row & mask], combine);
    }
  });
}

TARN_VECTORISED void Interleave(uint32_t first, uint32_t stride, uint32_t rows, uint32_t* groups) {
  for (uint32_t row = 0; row < rows; ++row) groups[row] = first + row % kCopies * stride;
}

void CountRows(const uint32_t* groups, size_t rows, int64_t* counts) {
#pragma GCC unroll 4
  for (size_t row = 0; row < rows; ++row) ++counts[groups[row]];
}

// Calls `visit` with each of the first `rows` that is NULL.
template <typename Visit>
void ForEachNull(const ChunkColumn& column, size_t rows, Visit visit) {
  for (size_t first = 0; column.validity != nullptr && first < rows; first += 64) {
    uint64_t nulls = !column.constant             ? ~column.validity[first / 64]
                     : IsNull(column.validity, 0) ? ~uint64_t{0}
                                                  : 0;
    if (rows - first < 64) nulls &= (uint64_t{1} << (rows - first)) - 1;
    for (; nulls != 0; nulls &= nulls - 1) visit(first + __builtin_ctzll(nulls));
  }
}

// No value is further from zero than this: in units of 2^64, for a NUMERIC. Those of NULL rows
// count too, which can only make the table decline.
TARN_VECTORISED double Magnitude(const int64_t* words, size_t rows, bool numeric) {
  int64_t bits = 0;
  if (numeric) {
    for (size_t row = 0; row < rows; ++row) bits |= words[2 * row + 1] ^ (words[2 * row + 1] >> 63);
  } else {
    for (size_t row = 0; row < rows; ++row) bits |= words[row] ^ (words[row] >> 63);
  }
  return static_cast<double>(bits) + 1;
}

}  // namespace

bool SubtotalTable::Window::Holds(const Window& other) const {
  return (nullable || !other.nullable) &&
         (other.low > other.high || (low <= other.low && other.high <= high));
}

void SubtotalTable::Window::Widen(const Window& other) {
  nullable |= other.nullable;
  if (Holds(other)) return;
  // Keys beyond those seen are likely to follow.
  const bool first = low > high;
  const Int128 slack = first ? other.places() / 16 : places() / 2;
  if (first || other.low < low) low = other.low - slack;
  if (first || other.high > high) high = other.high + slack;
}

SubtotalTable::SubtotalTable(size_t keys, const std::vector<Measure>& measures,
                             size_t expected_rows, MemoryBudget& memory)
    : expected_rows_(expected_rows),
      most_words_(std::min(kMostBytes, memory.limit() / 32) / sizeof(int64_t)),
      reservation_(memory),
      windows_(keys),
      wanted_(keys),
      groups_(kZoneRows),
      scratch_(kZoneRows) {
  for (const Measure measure : measures) cells_.push_back({measure});
}

SubtotalTable::Outcome SubtotalTable::Add(std::span<const ChunkColumn> keys,
                                          std::span<const ChunkColumn> inputs, size_t rows) {
  if (retired_) return Outcome::kDeclined;
  if (!Survey(keys, inputs, rows) && !words_.empty()) return Outcome::kDrainFirst;
  rows_seen_ += rows;
  if (words_.empty() && !Arrange()) return Outcome::kDeclined;
  rows_added_ += rows;
  const bool irregular = std::ranges::any_of(
      inputs, [](const ChunkColumn& input) { return input.constant || input.validity != nullptr; });
  const bool one_group = Locate(keys, rows, irregular);
  if (one_group) {
    words_[groups_[0]] += static_cast<int64_t>(rows);
  } else {
    CountRows(groups_.data(), rows, words_.data());
  }
  for (size_t i = 0; i < cells_.size(); ++i) {
    cells_[i].magnitude += cells_[i].added;
    Accumulate(cells_[i], inputs[i], rows, one_group);
  }
  return Outcome::kAdded;
}

// The integers of `column`, with each NULL as another of them. Of no form if all are NULL.
Keys SubtotalTable::WithoutNulls(const ChunkColumn& column, size_t rows) {
  if (column.validity == nullptr) return column.numbers;
  size_t first = 0;
  while (first < rows && IsNull(column.validity, first)) ++first;
  if (first == rows) return {};
  Expand(column.numbers, {0, rows}, 0, 1, scratch_.data());
  ForEachNull(column, rows, [&](size_t row) { scratch_[row] = scratch_[first]; });
  return {Keys::Form::kInt64, scratch_.data()};
}

// Notes what the chunk needs, and returns whether the array has room for that.
bool SubtotalTable::Survey(std::span<const ChunkColumn> keys, std::span<const ChunkColumn> inputs,
                           size_t rows) {
  bool fits = true;
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t count = keys[i].constant ? 1 : rows;
    Window& wanted = wanted_[i] = {.nullable = keys[i].validity != nullptr};
    if (const Keys numbers = WithoutNulls(keys[i], count); numbers.form != Keys::Form::kNone) {
      std::tie(wanted.low, wanted.high) = KeyExtremes(numbers, 0, count);
    }
    fits &= windows_[i].Holds(wanted);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Cells& cells = cells_[i];
    cells.nullable |= inputs[i].validity != nullptr;
    fits &= !cells.nullable || cells.nulls_word != 0;
    const bool numeric = cells.measure == Measure::kNumericSum;
    if (!numeric && cells.measure != Measure::kIntegerSum) continue;
    const size_t count = inputs[i].constant ? 1 : rows;
    const void* data = (numeric ? inputs[i].numbers : WithoutNulls(inputs[i], count)).data;
    cells.added = data == nullptr
                      ? 0
                      : static_cast<double>(rows) *
                            Magnitude(static_cast<const int64_t*>(data), count, numeric);
    fits &= cells.magnitude + cells.added < kMostMagnitude;
  }
  return fits;
}

// Makes an array for the chunk at hand and, if that is not too large, for the keys before it.
bool SubtotalTable::Arrange() {
  constexpr size_t kTrialRows = 100'000;
  const size_t most_groups =
      std::max(kFewGroups, std::min(16 * rows_seen_, std::max(expected_rows_ / 2, rows_seen_)));
  retired_ = (rows_added_ > kTrialRows && groups_drained_ > rows_added_ / 2) ||
             groups_arranged_ > 8 * (most_groups + rows_added_) ||
             std::ranges::any_of(cells_, [](const Cells& c) { return c.added >= kMostMagnitude; });
  if (retired_) return false;
  // Keys that drift, as sorted ones do, start afresh when their range has grown too long.
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (size_t i = 0; i < windows_.size(); ++i) windows_[i].Widen(wanted_[i]);
    if (Allocate(most_groups)) return true;
    windows_.assign(windows_.size(), {});
  }
  return false;
}

bool SubtotalTable::Allocate(size_t most_groups) {
  std::vector<int64_t> fresh_group(1);
  for (Cells& cells : cells_) {
    cells.magnitude = 0;
    cells.nulls_word = cells.nullable ? fresh_group.size() : 0;
    cells.value_word = fresh_group.size() + (cells.nullable ? 1 : 0);
    fresh_group.resize(cells.value_word);
    WithMeasure(cells.measure, [&](auto start, auto /*combine*/) {
      fresh_group.resize(cells.value_word + (std::is_same_v<decltype(start), Numeric> ? 2 : 1));
      std::memcpy(&fresh_group[cells.value_word], &start, sizeof start);
    });
  }
  group_words_ = fresh_group.size();
  size_t words = group_words_;
  for (Window& window : windows_) {
    window.stride = words;
    if (window.places() * words > std::min(most_words_, most_groups * group_words_)) return false;
    words *= static_cast<size_t>(window.places());
  }
  copy_words_ = words <= kMostCopiedWords ? words : 0;
  words += copy_words_ * (kCopies - 1);
  if (!reservation_.Grow(words * sizeof(int64_t)).ok()) return false;
  words_.resize(words);
  if (std::ranges::any_of(fresh_group, [](int64_t word) { return word != 0; })) {
    for (size_t at = 0; at < words; at += group_words_) std::ranges::copy(fresh_group, &words_[at]);
  }
  groups_arranged_ += words / group_words_;
  return true;
}

// Finds the group of each row. Returns true, having found only the first, if all have the same
// and it is enough to know that.
bool SubtotalTable::Locate(std::span<const ChunkColumn> keys, size_t rows, bool needs_each_row) {
  const auto varies = [&](size_t i) { return !keys[i].constant && wanted_[i].places() > 1; };
  size_t shared = 0;
  bool one_group = true;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Window& window = windows_[i];
    const bool all_null = wanted_[i].low > wanted_[i].high;
    const Int128 place = all_null ? window.places() - 1 : wanted_[i].low - window.low;
    if (!varies(i)) shared += static_cast<size_t>(place) * window.stride;
    one_group &= !varies(i);
  }
  one_group &= !needs_each_row;
  Interleave(shared, copy_words_, one_group ? 1 : rows, groups_.data());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!varies(i)) continue;
    // The arithmetic wraps, so what a NULL row holds can be added and then taken back.
    const auto low = static_cast<uint32_t>(windows_[i].low);
    const auto stride = static_cast<uint32_t>(windows_[i].stride);
    const auto null_key = static_cast<uint32_t>(windows_[i].high + 1);
    AddScaled(keys[i].numbers, rows, low, stride, groups_.data());
    ForEachNull(keys[i], rows, [&](size_t row) {
      groups_[row] += (null_key - static_cast<uint32_t>(KeyAt(keys[i].numbers, row))) * stride;
    });
  }
  return one_group;
}

void SubtotalTable::Accumulate(const Cells& cells, const ChunkColumn& input, size_t rows,
                               bool one_group) {
  ForEachNull(input, rows, [&](size_t row) { ++words_[groups_[row] + cells.nulls_word]; });
  ChunkColumn wide = input;
  if (input.numbers.form == Keys::Form::kInt32) {
    Expand(input.numbers, {0, input.constant ? 1 : rows}, 0, 1, scratch_.data());
    wide.numbers.data = scratch_.data();
  }
  int64_t* values = words_.data() + cells.value_word;
  if (one_group) {
    FoldTogether(cells.measure, wide.numbers.data, rows, values + groups_[0]);
  } else {
    FoldApart(cells.measure, wide, rows, groups_.data(), values);
  }
}

size_t SubtotalTable::Drain() {
  drained_ = 0;
  for (; drain_cursor_ < words_.size() && drained_ < kZoneRows; drain_cursor_ += group_words_) {
    groups_[drained_] = static_cast<uint32_t>(drain_cursor_);
    drained_ += words_[drain_cursor_] != 0 ? 1 : 0;
  }
  groups_drained_ += drained_;
  if (drained_ > 0) return drained_;
  words_ = std::vector<int64_t>();
  reservation_.Clear();
  drain_cursor_ = 0;
  return 0;
}

void SubtotalTable::WriteKeys(size_t key, int64_t* out, uint64_t* validity) const {
  const Window& window = windows_[key];
  const auto stride = static_cast<uint32_t>(window.stride);
  const auto places = static_cast<uint32_t>(window.places());
  for (size_t i = 0; i < drained_; ++i) {
    const uint32_t place = groups_[i] / stride % places;
    out[i] = static_cast<int64_t>(window.low + place);
    if (window.nullable && place == places - 1) SetNull(validity, i);
  }
}

void SubtotalTable::WriteValues(size_t measure, void* out, uint64_t* validity) const {
  const Cells& cells = cells_[measure];
  WithMeasure(cells.measure, [&]<typename T>(T /*start*/, auto /*combine*/) {
    for (size_t i = 0; i < drained_; ++i) {
      const int64_t* group = &words_[groups_[i]];
      std::memcpy(static_cast<T*>(out) + i, group + cells.value_word, sizeof(T));
      if (cells.nulls_word != 0 && group[cells.nulls_word] == group[0]) SetNull(validity, i);
    }
  });
}

void SubtotalTable::WriteCounts(size_t measure, int64_t* out) const {
  WriteRowCounts(out);
  const size_t nulls_word = cells_[measure].nulls_word;
  for (size_t i = 0; nulls_word != 0 && i < drained_; ++i)
    out[i] -= words_[groups_[i] + nulls_word];
}

void SubtotalTable::WriteRowCounts(int64_t* out) const {
  for (size_t i = 0; i < drained_; ++i) out[i] = words_[groups_[i]];
}

}  // namespace tarn::engine
