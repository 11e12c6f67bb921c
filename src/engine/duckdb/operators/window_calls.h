// The values of window functions, over rows that are already sorted.
#pragma once

#include <memory>
#include <optional>

#include "duckdb/common/types/data_chunk.hpp"
#include "engine/duckdb/operators/aggregate_states.h"

namespace duckdb {
class BoundWindowExpression;
}

namespace tarn::engine {

class Replacement;

// How a row stands to the one before it.
enum class Boundary : uint8_t { kPeer, kNewValue, kNewPartition };

// Whole partitions, in order.
struct SortedRows {
  std::vector<const Word*> rows;
  std::vector<Boundary> boundaries;  // one more than the rows, for their end
};

struct WindowCall {
  enum class Kind { kRowNumber, kRank, kDenseRank, kShift, kFirst, kLast, kRunning, kSliding };

  // Adds the columns that the call reads to `input`. Nothing if it is left to DuckDB.
  static std::optional<WindowCall> Make(const duckdb::BoundWindowExpression& window,
                                        Replacement& input);

  Kind kind;
  // For kLast and kRunning: a frame ends before the next boundary of at least this.
  Boundary end = Boundary::kPeer;
  // For kShift, the row that it reads; for kSliding, its frame. Both count from the current row.
  int64_t first = 0;
  int64_t last = 0;
  size_t argument = 0;
  std::optional<duckdb::Value> otherwise;  // for kShift
  std::optional<PlainAggregate> aggregate;
};

// For one thread. The arguments must outlive it; `format` packs all columns, which have `types`.
class WindowEvaluator {
 public:
  WindowEvaluator(duckdb::ClientContext& context, const WindowCall& call, const RowFormat& format,
                  const duckdb::vector<duckdb::LogicalType>& types, const SortedRows& sorted);

  // Call it whenever the sorted rows have changed.
  void Prepare();
  void Write(size_t begin, size_t count, duckdb::Vector& result);

 private:
  static constexpr uint32_t kNoRow = ~uint32_t{0};

  void Rank();
  void FindFirst();
  void FindLast();
  void Shift();
  void FillStates();
  void Accumulate();
  void Slide(size_t begin, size_t count);
  Word* State(size_t index) { return states_.data() + index * call_.aggregate->fresh_state.size(); }

  const WindowCall& call_;
  const RowFormat& format_;
  const SortedRows& sorted_;
  // For each row: its rank, the row whose value it takes, or its state. For kSliding, the
  // first row of its partition.
  std::vector<uint32_t> numbers_;
  WordBuffer states_;
  AggregateRunner runner_;
  duckdb::DataChunk chunk_;
  PackedRows otherwise_;
  std::array<Word*, kZoneRows> sources_;
  std::array<Word*, kZoneRows> targets_;
};

}  // namespace tarn::engine
