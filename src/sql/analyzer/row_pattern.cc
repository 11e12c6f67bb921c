#include "sql/analyzer/row_pattern.h"

#include "values/column_builder.h"

namespace tarn::sql {
namespace {

constexpr uint8_t kAtStart = 1;
constexpr uint8_t kAtEnd = 2;
constexpr size_t kAnchorSets = 4;

constexpr size_t kMaxSteps = 60'000;
constexpr size_t kMaxCompileWork = 4'000'000;
constexpr size_t kMaxChoices = size_t{1} << 26;  // rows times states

Error TooLarge(std::string_view what) {
  return MakeError(Reason::kResourcesExceeded,
                   "Resources exceeded during query execution: MATCH_RECOGNIZE {} too large", what);
}

}  // namespace

// Thompson's construction, and then the removal of the steps that take no row.
class RowMatcher::Compiler {
 public:
  Result<std::vector<std::vector<Edge>>> Compile(const RowPattern& pattern) {
    const size_t accept = Add({Step::Kind::kAccept});
    starts_ = {0};
    const size_t first = Emit(pattern, accept);
    starts_[0] = first;
    seen_.assign(steps_.size() * kAnchorSets, SIZE_MAX);
    std::vector<std::vector<Edge>> states;
    while (states.size() < starts_.size() && Fits()) states.push_back(EdgesOf(states.size()));
    if (!Fits()) return TooLarge("pattern is");
    return states;
  }

 private:
  struct Step {
    enum class Kind : uint8_t { kAccept, kRow, kAnchor, kSplit } kind;
    size_t next = 0;   // of a kRow, its state
    size_t other = 0;  // a kSplit's second choice, a kRow's symbol or a kAnchor's bit
  };

  bool Fits() const { return steps_.size() <= kMaxSteps && work_ <= kMaxCompileWork; }

  size_t Add(Step step) {
    steps_.push_back(step);
    return steps_.size() - 1;
  }

  static Step Split(size_t more, size_t done, bool reluctant) {
    return {Step::Kind::kSplit, reluctant ? done : more, reluctant ? more : done};
  }

  // The first step of `pattern`, which goes on to `next`.
  size_t Emit(const RowPattern& pattern, size_t next) {
    using Kind = RowPattern::Kind;
    ++work_;
    const std::vector<RowPattern>& operands = pattern.operands;
    switch (pattern.kind) {
      case Kind::kSymbol:
        starts_.push_back(next);
        return Add({Step::Kind::kRow, starts_.size() - 1, pattern.symbol});
      case Kind::kStart:
      case Kind::kEnd:
        return Add({Step::Kind::kAnchor, next, pattern.kind == Kind::kStart ? kAtStart : kAtEnd});
      case Kind::kAlternation: {
        size_t first = Emit(operands.back(), next);
        for (size_t i = operands.size() - 1; i-- > 0;) {
          first = Add(Split(Emit(operands[i], next), first, false));
        }
        return first;
      }
      case Kind::kRepetition:
        return EmitRepetition(pattern, next);
      case Kind::kEmpty:
      case Kind::kSequence:
        break;
    }
    for (size_t i = operands.size(); i-- > 0;) next = Emit(operands[i], next);
    return next;
  }

  size_t EmitRepetition(const RowPattern& pattern, const size_t next) {
    const RowPattern& operand = pattern.operands[0];
    size_t first = next;
    int64_t required = pattern.min;
    if (pattern.max) {
      for (int64_t i = pattern.min; i < *pattern.max && Fits(); ++i) {
        first = Add(Split(Emit(operand, first), next, pattern.reluctant));
      }
    } else {
      // X* is (X+)?, so that an X that matches no row still counts once.
      const size_t loop = Add({Step::Kind::kSplit});
      first = Emit(operand, loop);
      steps_[loop] = Split(first, next, pattern.reluctant);
      if (required-- == 0) first = Add(Split(first, next, pattern.reluctant));
    }
    for (; required > 0 && Fits(); --required) first = Emit(operand, first);
    return first;
  }

  std::vector<Edge> EdgesOf(size_t state) {
    std::vector<Edge> edges;
    std::vector<std::pair<size_t, uint8_t>> pending = {{starts_[state], 0}};
    while (!pending.empty()) {
      const auto [at, anchors] = pending.back();
      pending.pop_back();
      ++work_;
      if (std::exchange(seen_[at * kAnchorSets + anchors], state) == state) continue;
      const Step& step = steps_[at];
      if (step.kind == Step::Kind::kAnchor) {
        pending.emplace_back(step.next, anchors | step.other);
      } else if (step.kind == Step::Kind::kSplit) {
        pending.emplace_back(step.other, anchors);
        pending.emplace_back(step.next, anchors);
      } else {
        edges.push_back(
            {step.kind == Step::Kind::kRow ? static_cast<uint32_t>(step.next) : Edge::kAccept,
             static_cast<uint32_t>(step.other), anchors});
      }
    }
    return edges;
  }

  std::vector<Step> steps_;
  std::vector<size_t> starts_;  // the step at which each state begins
  std::vector<size_t> seen_;    // the last state to reach each step with each set of anchors
  size_t work_ = 0;
};

// Works backwards through one partition, to know at each row and state the best edge that leads
// to the end of a match. Matches are then read off forwards.
class RowMatcher::Search {
 public:
  Search(const RowMatcher& matcher, Cell rows)
      : matcher_(matcher), rows_(rows), count_(rows.length()), states_(matcher.states_.size()) {}

  Status AppendMatches(ColumnBuilder& out) {
    if ((count_ + 1) * states_ > kMaxChoices) return TooLarge("partition and pattern are");
    choices_.assign((count_ + 1) * states_, nullptr);
    std::vector<int64_t> ends(states_, kNoMatch);
    std::vector<int64_t> later_ends(states_);
    for (size_t row = count_ + 1; row-- > 0;) {
      ends.swap(later_ends);
      for (size_t state = 0; state < states_; ++state) ends[state] = Choose(row, state, later_ends);
    }
    int64_t number = 0;
    for (size_t row = 0; row < count_;) {
      const size_t length = Choice(row, 0) != nullptr ? AppendMatch(out, row, ++number) : 0;
      row += matcher_.options_.overlapping || length == 0 ? 1 : length;
      if (out.MemoryBytes() > kMaxMatchBytes) return TooLarge("matches are");
    }
    return Ok();
  }

 private:
  static constexpr int64_t kNoMatch = -1;
  static constexpr size_t kMaxMatchBytes = size_t{1} << 30;

  const Edge*& Choice(size_t row, size_t state) { return choices_[row * states_ + state]; }

  bool Holds(size_t row, size_t symbol) const {
    if (row == count_) return false;
    const Cell truth = rows_[row][0][symbol];
    return !truth.is_null() && truth.As<bool>();
  }

  // Picks the edge to take, and gives the row before which its match ends.
  int64_t Choose(size_t row, size_t state, const std::vector<int64_t>& later_ends) {
    const unsigned here = (row == 0 ? kAtStart : 0) | (row == count_ ? kAtEnd : 0);
    int64_t best = kNoMatch;
    for (const Edge& edge : matcher_.states_[state]) {
      if ((edge.anchors & ~here) != 0) continue;
      const int64_t end = edge.target == Edge::kAccept ? static_cast<int64_t>(row)
                          : Holds(row, edge.symbol)    ? later_ends[edge.target]
                                                       : kNoMatch;
      if (end <= best) continue;
      best = end;
      Choice(row, state) = &edge;
      if (!matcher_.options_.longest) break;
    }
    return best;
  }

  // Gives the match's length.
  size_t AppendMatch(ColumnBuilder& out, size_t first, int64_t number) {
    size_t row = first;
    for (const Edge* edge = Choice(row, 0); edge->target != Edge::kAccept;
         edge = Choice(++row, edge->target)) {
      out.child(0).AppendInteger(number);
      out.child(1).AppendInteger(static_cast<int64_t>(row - first + 1));
      out.child(2).AppendInteger(edge->symbol);
      out.child(3).AppendCell(rows_[row][1]);
      out.CloseNested();
    }
    if (row == first) {
      out.child(0).AppendInteger(number);
      for (size_t field = 1; field < out.type().fields().size(); ++field)
        out.child(field).AppendNull();
      out.CloseNested();
    }
    return row - first;
  }

  const RowMatcher& matcher_;
  Cell rows_;
  size_t count_;
  size_t states_;
  std::vector<const Edge*> choices_;
};

Result<RowMatcher> RowMatcher::Compile(const RowPattern& pattern, Options options) {
  RowMatcher matcher;
  matcher.options_ = options;
  TARN_TRY(matcher.states_, Compiler().Compile(pattern));
  return matcher;
}

Result<Column> RowMatcher::Kernel(const KernelCall& call) {
  const auto& matcher = *static_cast<const RowMatcher*>(call.bound);
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    const Cell partition = call.arguments[0][row];
    if (!partition.is_null()) TARN_CHECK(Search(matcher, partition).AppendMatches(out.child(0)));
    out.CloseNested();
  }
  return out.Finish();
}

}  // namespace tarn::sql
