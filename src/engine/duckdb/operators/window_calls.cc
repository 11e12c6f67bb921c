#include "engine/duckdb/operators/window_calls.h"

#include <algorithm>

#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/expression/bound_window_expression.hpp"
#include "engine/duckdb/operators/replacement.h"

namespace tarn::engine {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::ExpressionType;
using duckdb::WindowBoundary;
using Kind = WindowCall::Kind;

// Each row of a sliding frame is added to every frame that it is in.
constexpr int64_t kLongestSlidingFrame = 16;

const duckdb::Value* Constant(const duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONSTANT) return nullptr;
  return &expression.Cast<duckdb::BoundConstantExpression>().value;
}

std::optional<int64_t> RowCount(const duckdb::Expression& expression) {
  constexpr int64_t kMostRows = int64_t{1} << 40;
  const duckdb::Value* value = Constant(expression);
  if (value == nullptr || value->IsNull()) return std::nullopt;
  const auto count = value->GetValue<int64_t>();
  return count >= 0 && count <= kMostRows ? std::optional(count) : std::nullopt;
}

// Where a frame that starts with its partition ends.
std::optional<Boundary> RunningEnd(const BoundWindowExpression& window) {
  if (window.start != WindowBoundary::UNBOUNDED_PRECEDING) return std::nullopt;
  if (window.end == WindowBoundary::CURRENT_ROW_ROWS) return Boundary::kPeer;
  if (window.end == WindowBoundary::UNBOUNDED_FOLLOWING) return Boundary::kNewPartition;
  if (window.end != WindowBoundary::CURRENT_ROW_RANGE) return std::nullopt;
  return window.orders.empty() ? Boundary::kNewPartition : Boundary::kNewValue;
}

// How many rows after the current one an edge of a frame is.
std::optional<int64_t> Distance(WindowBoundary edge, const duckdb::Expression* offset) {
  if (edge == WindowBoundary::CURRENT_ROW_ROWS) return 0;
  if (edge == WindowBoundary::EXPR_FOLLOWING_ROWS) return RowCount(*offset);
  if (edge != WindowBoundary::EXPR_PRECEDING_ROWS) return std::nullopt;
  const std::optional<int64_t> count = RowCount(*offset);
  return count ? std::optional(-*count) : std::nullopt;
}

std::optional<WindowCall> MakeShift(const BoundWindowExpression& window, Replacement& input) {
  const std::optional<int64_t> count = window.offset_expr ? RowCount(*window.offset_expr) : 1;
  const duckdb::Value null(window.return_type);
  const duckdb::Value* otherwise = window.default_expr ? Constant(*window.default_expr) : &null;
  if (!count || otherwise == nullptr || otherwise->type() != window.return_type) return {};
  return WindowCall{.kind = Kind::kShift,
                    .first = window.type == ExpressionType::WINDOW_LAG ? -*count : *count,
                    .argument = input.Column(*window.children[0]),
                    .otherwise = *otherwise};
}

std::optional<WindowCall> MakeAggregate(const BoundWindowExpression& window, Replacement& input) {
  // A running state takes in earlier rows after its own, which would change what these pick.
  const std::string& name = window.aggregate->name;
  if (name == "first" || name == "any_value" || name.starts_with("arg_")) return std::nullopt;
  const std::vector<size_t> arguments = input.Columns(window.children);
  auto plain =
      PlainAggregate::Make(*window.aggregate, window.bind_info.get(), input.types(), arguments);
  if (!plain) return std::nullopt;
  if (const std::optional<Boundary> end = RunningEnd(window)) {
    return WindowCall{.kind = Kind::kRunning, .end = *end, .aggregate = std::move(plain)};
  }
  const std::optional<int64_t> first = Distance(window.start, window.start_expr.get());
  const std::optional<int64_t> last = Distance(window.end, window.end_expr.get());
  if (!first || !last || *last - *first >= kLongestSlidingFrame) return std::nullopt;
  return WindowCall{
      .kind = Kind::kSliding, .first = *first, .last = *last, .aggregate = std::move(plain)};
}

}  // namespace

std::optional<WindowCall> WindowCall::Make(const BoundWindowExpression& window,
                                           Replacement& input) {
  if (window.filter_expr != nullptr || window.ignore_nulls || window.distinct ||
      !window.arg_orders.empty() || window.exclude_clause != duckdb::WindowExcludeMode::NO_OTHER) {
    return std::nullopt;
  }
  switch (window.type) {
    case ExpressionType::WINDOW_ROW_NUMBER:
      return WindowCall{Kind::kRowNumber};
    case ExpressionType::WINDOW_RANK:
      return WindowCall{Kind::kRank};
    case ExpressionType::WINDOW_RANK_DENSE:
      return WindowCall{Kind::kDenseRank};
    case ExpressionType::WINDOW_LAG:
    case ExpressionType::WINDOW_LEAD:
      return MakeShift(window, input);
    case ExpressionType::WINDOW_FIRST_VALUE:
    case ExpressionType::WINDOW_LAST_VALUE: {
      const std::optional<Boundary> end = RunningEnd(window);
      if (!end) return std::nullopt;
      const bool last = window.type == ExpressionType::WINDOW_LAST_VALUE;
      return WindowCall{.kind = last ? Kind::kLast : Kind::kFirst,
                        .end = *end,
                        .argument = input.Column(*window.children[0])};
    }
    case ExpressionType::WINDOW_AGGREGATE:
      return MakeAggregate(window, input);
    default:
      return std::nullopt;
  }
}

WindowEvaluator::WindowEvaluator(duckdb::ClientContext& context, const WindowCall& call,
                                 const RowFormat& format,
                                 const duckdb::vector<duckdb::LogicalType>& types,
                                 const SortedRows& sorted)
    : call_(call),
      format_(format),
      sorted_(sorted),
      states_(context),
      runner_(context),
      otherwise_(context) {
  if (call.aggregate) chunk_.Initialize(context, types);
  if (call.kind != Kind::kShift) return;
  chunk_.InitializeEmpty(types);
  for (size_t i = 0; i < types.size(); ++i) {
    chunk_.data[i].Reference(i == call.argument ? *call.otherwise : duckdb::Value(types[i]));
  }
  chunk_.SetCardinality(1);
  format.Pack(chunk_, otherwise_);
}

void WindowEvaluator::Prepare() {
  numbers_.resize(sorted_.rows.size());
  switch (call_.kind) {
    case Kind::kShift:
      return Shift();
    case Kind::kFirst:
      return FindFirst();
    case Kind::kLast:
      return FindLast();
    case Kind::kRunning:
      FillStates();
      return Accumulate();
    case Kind::kSliding:
      FillStates();
      return FindFirst();
    default:
      return Rank();
  }
}

void WindowEvaluator::Rank() {
  uint32_t position = 0;
  uint32_t rank = 0;
  for (size_t row = 0; row < numbers_.size(); ++row) {
    const Boundary boundary = sorted_.boundaries[row];
    if (boundary == Boundary::kNewPartition) position = rank = 0;
    ++position;
    if (boundary != Boundary::kPeer || call_.kind == Kind::kRowNumber) {
      rank = call_.kind == Kind::kDenseRank ? rank + 1 : position;
    }
    numbers_[row] = rank;
  }
}

void WindowEvaluator::FindFirst() {
  for (size_t row = 0; row < numbers_.size(); ++row) {
    numbers_[row] = sorted_.boundaries[row] == Boundary::kNewPartition ? row : numbers_[row - 1];
  }
}

void WindowEvaluator::FindLast() {
  for (size_t row = numbers_.size(); row-- > 0;) {
    numbers_[row] = sorted_.boundaries[row + 1] >= call_.end ? row : numbers_[row + 1];
  }
}

void WindowEvaluator::Shift() {
  for (size_t begin = 0, end = 1; begin < numbers_.size(); begin = end++) {
    while (sorted_.boundaries[end] != Boundary::kNewPartition) ++end;
    for (size_t row = begin; row < end; ++row) {
      const size_t other = row + call_.first;
      numbers_[row] = other >= begin && other < end ? other : kNoRow;
    }
  }
}

// Makes a state of each run of rows that have the same frame, and numbers the rows by it.
void WindowEvaluator::FillStates() {
  const PlainAggregate& aggregate = *call_.aggregate;
  const std::span<const Word> fresh = aggregate.fresh_state;
  uint32_t count = 0;
  for (size_t row = 0; row < numbers_.size(); ++row) {
    count += sorted_.boundaries[row] >= call_.end ? 1 : 0;
    numbers_[row] = count - 1;
  }
  states_.Reserve((count + kZoneRows) * fresh.size());  // Slide works in the spare ones
  for (size_t i = 0; i < count; ++i) CopyWords(fresh.data(), fresh.size(), State(i));
  for (size_t begin = 0; begin < numbers_.size(); begin += kZoneRows) {
    const auto rows =
        std::span(sorted_.rows).subspan(begin, std::min(kZoneRows, numbers_.size() - begin));
    chunk_.Reset();
    chunk_.SetCardinality(rows.size());
    for (const size_t column : aggregate.arguments) {
      format_.Unpack(rows, column, chunk_.data[column]);
    }
    for (size_t i = 0; i < rows.size(); ++i) targets_[i] = State(numbers_[begin + i]);
    runner_.Update(aggregate, chunk_, targets_.data());
  }
}

// Adds each state to the next one of its partition.
void WindowEvaluator::Accumulate() {
  for (size_t begin = 0; begin < numbers_.size(); begin += kZoneRows) {
    size_t count = 0;
    for (size_t row = begin; row < std::min(begin + kZoneRows, numbers_.size()); ++row) {
      const Boundary boundary = sorted_.boundaries[row];
      if (boundary < call_.end || boundary == Boundary::kNewPartition) continue;
      sources_[count] = State(numbers_[row] - 1);
      targets_[count++] = State(numbers_[row]);
    }
    runner_.Merge(*call_.aggregate, {sources_.data(), count}, targets_.data());
  }
}

// Adds up the frames of these rows, in the spare states.
void WindowEvaluator::Slide(size_t begin, size_t count) {
  const std::span<const Word> fresh = call_.aggregate->fresh_state;
  const size_t spare = numbers_.size();
  for (size_t i = 0; i < count; ++i) CopyWords(fresh.data(), fresh.size(), State(spare + i));
  for (int64_t distance = call_.first; distance <= call_.last; ++distance) {
    size_t found = 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t other = begin + i + distance;
      if (other >= numbers_.size() || numbers_[other] != numbers_[begin + i]) continue;
      sources_[found] = State(other);
      targets_[found++] = State(spare + i);
    }
    runner_.Merge(*call_.aggregate, {sources_.data(), found}, targets_.data());
  }
}

void WindowEvaluator::Write(size_t begin, size_t count, duckdb::Vector& result) {
  const auto numbers = std::span(numbers_).subspan(begin, count);
  if (call_.aggregate) {
    const bool slides = call_.kind == Kind::kSliding;
    if (slides) Slide(begin, count);
    for (size_t i = 0; i < count; ++i)
      sources_[i] = State(slides ? numbers_.size() + i : numbers[i]);
    runner_.Finish(*call_.aggregate, {sources_.data(), count}, result);
  } else if (call_.kind <= Kind::kDenseRank) {
    std::ranges::copy(numbers, duckdb::FlatVector::GetData<int64_t>(result));
  } else {
    std::array<const Word*, kZoneRows> rows;
    std::ranges::transform(numbers, rows.begin(), [&](uint32_t row) {
      return row == kNoRow ? otherwise_.starts[0] : sorted_.rows[row];
    });
    format_.Unpack({rows.data(), count}, call_.argument, result);
  }
}

}  // namespace tarn::engine
