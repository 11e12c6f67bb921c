// The patterns of MATCH_RECOGNIZE: regular expressions over rows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/result.h"
#include "values/kernel.h"

namespace tarn::sql {

struct RowPattern {
  enum class Kind : uint8_t { kEmpty, kSymbol, kStart, kEnd, kSequence, kAlternation, kRepetition };

  Kind kind = Kind::kEmpty;
  size_t symbol = 0;
  std::vector<RowPattern> operands;  // one for kRepetition
  int64_t min = 0;
  std::optional<int64_t> max;
  bool reluctant = false;
};

// Finds matches in time proportional to the rows times the pattern's size, never backtracking.
class RowMatcher {
 public:
  struct Options {
    bool overlapping = false;  // AFTER MATCH SKIP TO NEXT ROW
    bool longest = false;      // use_longest_match
  };

  // Fails if the pattern is too large once its counted repetitions are written out.
  static Result<RowMatcher> Compile(const RowPattern& pattern, Options options);

  // With a RowMatcher as `call.bound`, it turns a partition into the rows of its matches:
  //   ARRAY<STRUCT<STRUCT<a BOOL for each symbol>, row>> ->
  //   ARRAY<STRUCT<match number, position in the match, symbol, row>>
  // Numbers and positions count from 1. An empty match is one element with only its number.
  static Result<Column> Kernel(const KernelCall& call);

 private:
  class Compiler;
  class Search;

  // A way on from a state: to take the next row as `symbol` and go to `target`, or to end the
  // match.
  struct Edge {
    static constexpr uint32_t kAccept = UINT32_MAX;

    uint32_t target;
    uint32_t symbol;
    uint8_t anchors;  // the ^ and $ that must hold here
  };

  Options options_;
  // Each state's edges, the preferred first. A match starts in state 0.
  std::vector<std::vector<Edge>> states_;
};

}  // namespace tarn::sql
