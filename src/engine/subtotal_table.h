// Subtotals of groups whose keys are integers from short ranges, in an array that the keys index.
#pragma once

#include <span>
#include <vector>

#include "base/memory_budget.h"
#include "engine/cache/keys.h"

namespace tarn::engine {

// What is kept of an input. Each also counts the input's values that are not NULL. The extremes of
// FLOAT64 take NaN as the greatest.
enum class Measure : uint8_t {
  kCount,
  kIntegerSum,
  kIntegerMin,
  kIntegerMax,
  kFloatSum,
  kFloatMin,
  kFloatMax,
  kNumericSum,
  kNumericMin,
  kNumericMax,
};

// One column of at most kZoneRows rows. The form of `numbers` matters only for integers.
struct ChunkColumn {
  Keys numbers;
  const uint64_t* validity = nullptr;
  bool constant = false;  // it holds one row, which stands for all
};

// The table learns the keys' ranges as it goes, and has to be drained whenever they widen. It turns
// rows down where it would not pay. For one thread.
class SubtotalTable {
 public:
  enum class Outcome { kAdded, kDrainFirst, kDeclined };

  // `expected_rows` is a guess, which only limits how large the array grows early on.
  SubtotalTable(size_t keys, const std::vector<Measure>& measures, size_t expected_rows,
                MemoryBudget& memory);

  // `inputs` has a column for each measure.
  Outcome Add(std::span<const ChunkColumn> keys, std::span<const ChunkColumn> inputs, size_t rows);
  // True once it declines everything.
  bool retired() const { return retired_; }

  // Moves on to the next groups, at most kZoneRows, and returns their number. With none left the
  // table is empty again.
  size_t Drain();
  // These write one value for each of those groups, and clear the bits of NULLs in `validity`.
  void WriteKeys(size_t key, int64_t* out, uint64_t* validity) const;
  // Integers are 64 bits wide.
  void WriteValues(size_t measure, void* out, uint64_t* validity) const;
  void WriteCounts(size_t measure, int64_t* out) const;
  void WriteRowCounts(int64_t* out) const;

 private:
  // The values that a key may have. NULL takes the place after the last.
  struct Window {
    Int128 low = 0;
    Int128 high = -1;
    bool nullable = false;
    size_t stride = 0;  // in words

    Int128 places() const { return high - low + 1 + (nullable ? 1 : 0); }
    bool Holds(const Window& other) const;
    void Widen(const Window& other);
  };

  // Where a measure lies among the words of a group. Word 0 counts the group's rows.
  struct Cells {
    Measure measure;
    bool nullable = false;
    size_t value_word = 0;
    size_t nulls_word = 0;
    double magnitude = 0;  // no sum so far is further from zero
    double added = 0;      // what the chunk at hand adds to that
  };

  Keys WithoutNulls(const ChunkColumn& column, size_t rows);
  bool Survey(std::span<const ChunkColumn> keys, std::span<const ChunkColumn> inputs, size_t rows);
  bool Arrange();
  bool Allocate(size_t most_groups);
  bool Locate(std::span<const ChunkColumn> keys, size_t rows, bool needs_each_row);
  void Accumulate(const Cells& cells, const ChunkColumn& input, size_t rows, bool one_group);

  const size_t expected_rows_;
  const size_t most_words_;
  MemoryReservation reservation_;
  std::vector<Window> windows_;
  std::vector<Window> wanted_;  // by the chunk at hand
  std::vector<Cells> cells_;
  size_t group_words_ = 0;
  size_t copy_words_ = 0;       // from one copy of the groups to the next; 0 if there is one
  std::vector<int64_t> words_;  // empty until arranged

  std::vector<uint32_t> groups_;  // the first word of each row's group, or of each drained one
  size_t drained_ = 0;
  size_t drain_cursor_ = 0;
  std::vector<int64_t> scratch_;

  size_t rows_seen_ = 0;
  size_t rows_added_ = 0;
  size_t groups_drained_ = 0;
  size_t groups_arranged_ = 0;
  bool retired_ = false;
};

}  // namespace tarn::engine
