#include "engine/duckdb/operators/windows.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <deque>
#include <numeric>

#include "duckdb/main/client_context.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression/bound_columnref_expression.hpp"
#include "duckdb/planner/expression/bound_window_expression.hpp"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/operators/buckets.h"
#include "engine/duckdb/operators/group_table.h"
#include "engine/duckdb/operators/replacement.h"
#include "engine/duckdb/operators/window_calls.h"
#include "engine/duckdb/session.h"

namespace tarn::engine {
namespace {

using duckdb::BoundWindowExpression;
using duckdb::ClientContext;
using duckdb::DataChunk;
using duckdb::ExecutionContext;
using duckdb::make_uniq;
using duckdb::unique_ptr;

// What sorting takes for each row, beside the row.
constexpr size_t kSortBytes = 48;

struct SortKey {
  size_t column;
  bool descending;
  bool nulls_first;
};

// In a bucket, a row is its partition's key and then all its columns.
struct WindowSpec {
  duckdb::vector<duckdb::LogicalType> input_types;
  RowFormat partition;
  RowFormat row;
  std::vector<SortKey> order;
  std::vector<size_t> passed;  // the columns that come out again, before the calls' values
  std::vector<WindowCall> calls;
  size_t buckets = 0;
  duckdb::vector<unique_ptr<duckdb::Expression>> expressions;  // they own the calls' bind data
};

// Sorts one bucket after another. Rows that tie stay in the order in which they came.
class BucketSorter {
 public:
  BucketSorter(ClientContext& context, const WindowSpec& spec)
      : context_(context),
        spec_(spec),
        partitions_(context, spec.partition, {&kUnnumbered, 1}),
        reservation_(Session::Of(context).memory) {}

  const SortedRows& sorted() const { return sorted_; }

  void Sort(std::vector<RowBlock> blocks) {
    pins_.clear();
    partitions_.Clear();
    reservation_.Clear();
    rows_.clear();
    numbers_.clear();
    starts_.clear();
    for (RowBlock& block : blocks) ListRows(pins_.emplace_back(context_, std::move(block)).words());
    ArrangeByPartition();
    sorted_.boundaries.assign(rows_.size() + 1, Boundary::kPeer);
    sorted_.boundaries[0] = Boundary::kNewPartition;
    size_t begin = 0;
    for (const size_t end : starts_) {
      SortByDigits(std::exchange(begin, end), end, 0, 0);
      sorted_.boundaries[end] = Boundary::kNewPartition;
    }
    sorted_.rows.resize(rows_.size());
    std::ranges::transform(entries_, sorted_.rows.begin(),
                           [&](Entry entry) { return rows_[static_cast<size_t>(entry)]; });
  }

 private:
  // A digit of a key, and then the row's index.
  using Entry = unsigned __int128;
  static constexpr Word kUnnumbered = ~Word{0};

  // Numbers each row's partition, and counts the partitions' rows in `starts_`.
  void ListRows(std::span<const Word> words) {
    std::array<const Word*, kZoneRows> keys;
    std::array<Word*, kZoneRows> states;
    while (!words.empty()) {
      size_t count = 0;
      for (; count < kZoneRows && !words.empty(); ++count) {
        keys[count] = words.data();
        words = words.subspan(spec_.partition.Length(words.data()));
        rows_.push_back(words.data());
        words = words.subspan(spec_.row.Length(words.data()));
      }
      OrRaise(reservation_.Grow(count * kSortBytes));
      partitions_.Find({keys.data(), count}, states.data());
      for (Word* number : std::span(states).first(count)) {
        if (*number == kUnnumbered) {
          *number = starts_.size();
          starts_.push_back(0);
        }
        ++starts_[*number];
        numbers_.push_back(*number);
      }
    }
  }

  // Afterwards `starts_` has the end of each partition.
  void ArrangeByPartition() {
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), uint32_t{0});
    entries_.resize(rows_.size());
    for (size_t i = 0; i < rows_.size(); ++i) {
      entries_[starts_[numbers_[i]]++] = MakeEntry(i, 0, 0);
    }
  }

  Entry MakeEntry(size_t index, size_t key_number, size_t place) const {
    if (spec_.order.empty()) return index;
    const auto [column, descending, nulls_first] = spec_.order[key_number];
    const bool is_null = RowFormat::IsNull(rows_[index], column);
    const uint64_t digit = is_null ? 0 : spec_.row.Digit(rows_[index], column, place);
    return Entry{(is_null ? !nulls_first : descending) ? ~digit : digit} << 64 | index;
  }

  int Compare(Entry first, Entry second, std::span<const SortKey> keys) const {
    const Word* a = rows_[static_cast<size_t>(first)];
    const Word* b = rows_[static_cast<size_t>(second)];
    for (const SortKey& key : keys) {
      const bool a_null = RowFormat::IsNull(a, key.column);
      if (a_null != RowFormat::IsNull(b, key.column)) return a_null == key.nulls_first ? -1 : 1;
      const int order = a_null ? 0 : spec_.row.Compare(a, b, key.column);
      if (order != 0) return key.descending ? -order : order;
    }
    return 0;
  }

  // Sorts entries that hold the digit at `place` of this key, and agree in all before it.
  void SortByDigits(size_t begin, size_t end, size_t key, size_t place) {
    if (context_.interrupted) throw duckdb::InterruptException();
    Entry* entries = entries_.data();
    boost::sort::pdqsort_branchless(entries + begin, entries + end);
    for (size_t first = begin, last = begin + 1; first < end; first = last++) {
      while (last < end && entries[last] >> 64 == entries[first] >> 64) ++last;
      if (first > begin) sorted_.boundaries[first] = Boundary::kNewValue;
      if (last - first > 1) BreakTies(first, last, key, place + 1);
    }
  }

  void BreakTies(size_t begin, size_t end, size_t key, size_t place) {
    constexpr size_t kFewEntries = 8;
    constexpr size_t kMostDigits = 12;
    const std::span<Entry> tied(entries_.data() + begin, end - begin);
    const std::span<const SortKey> keys = spec_.order;
    const auto agrees = [&](Entry entry) {
      return Compare(tied[0], entry, keys.subspan(key, 1)) == 0;
    };
    for (; key < keys.size() && std::ranges::all_of(tied.subspan(1), agrees); ++key) place = 0;
    if (key == keys.size()) return;
    if (tied.size() > kFewEntries && place < kMostDigits) {
      for (Entry& entry : tied) entry = MakeEntry(static_cast<size_t>(entry), key, place);
      return SortByDigits(begin, end, key, place);
    }
    boost::sort::pdqsort(tied.begin(), tied.end(), [&](Entry a, Entry b) {
      const int order = Compare(a, b, keys.subspan(key));
      return order != 0 ? order < 0 : a < b;
    });
    for (size_t i = 1; i < tied.size(); ++i) {
      if (Compare(tied[i - 1], tied[i], keys) != 0)
        sorted_.boundaries[begin + i] = Boundary::kNewValue;
    }
  }

  ClientContext& context_;
  const WindowSpec& spec_;
  std::vector<PinnedRows> pins_;
  GroupTable partitions_;
  MemoryReservation reservation_;
  std::vector<const Word*> rows_;
  std::vector<uint32_t> numbers_;
  std::vector<uint32_t> starts_;
  std::vector<Entry> entries_;
  SortedRows sorted_;
};

class PhysicalWindows final : public BlockingOperator {
 public:
  PhysicalWindows(duckdb::PhysicalPlan& plan, duckdb::LogicalOperator& node,
                  std::shared_ptr<const WindowSpec> spec)
      : BlockingOperator(plan, node), spec_(std::move(spec)) {}

  const char* stage() const override { return "Analytic"; }

  unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& /*context*/) const override {
    return make_uniq<Shared>();
  }

  unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(ExecutionContext& context) const override {
    return make_uniq<Writer>(context.client, spec_->buckets);
  }

  duckdb::SinkResultType Sink(ExecutionContext& /*context*/, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    auto& writer = input.local_state.Cast<Writer>();
    spec_->partition.PackAndHash(chunk, writer.keys);
    spec_->row.Pack(chunk, writer.rows);
    for (size_t i = 0; i < chunk.size(); ++i) {
      const Word* key = writer.keys.starts[i];
      const Word* row = writer.rows.starts[i];
      const size_t key_words = spec_->partition.Length(key);
      const size_t row_words = spec_->row.Length(row);
      Word* out = writer.buckets.Add(RowFormat::HashOf(key), key_words + row_words);
      CopyWords(key, key_words, out);
      CopyWords(row, row_words, out + key_words);
    }
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkCombineResultType Combine(ExecutionContext& /*context*/,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    buckets().Add(std::move(input.local_state.Cast<Writer>().buckets));
    return duckdb::SinkCombineResultType::FINISHED;
  }

  unique_ptr<duckdb::LocalSourceState> GetLocalSourceState(
      ExecutionContext& context, duckdb::GlobalSourceState& /*state*/) const override {
    return make_uniq<Reader>(context.client, *spec_);
  }

  duckdb::SourceResultType GetData(ExecutionContext& /*context*/, DataChunk& chunk,
                                   duckdb::OperatorSourceInput& input) const override {
    auto& reader = input.local_state.Cast<Reader>();
    const std::vector<const Word*>& rows = reader.sorter.sorted().rows;
    if (reader.cursor == rows.size()) {
      reader.cursor = 0;
      reader.sorter.Sort(buckets().Take());
      if (rows.empty()) return duckdb::SourceResultType::FINISHED;
      for (WindowEvaluator& call : reader.calls) call.Prepare();
    }
    const size_t count = std::min(kZoneRows, rows.size() - reader.cursor);
    auto result = chunk.data.begin();
    for (const size_t column : spec_->passed) {
      spec_->row.Unpack(std::span(rows).subspan(reader.cursor, count), column, *result++);
    }
    for (WindowEvaluator& call : reader.calls) call.Write(reader.cursor, count, *result++);
    reader.cursor += count;
    chunk.SetCardinality(count);
    return duckdb::SourceResultType::HAVE_MORE_OUTPUT;
  }

 private:
  struct Shared final : duckdb::GlobalSinkState {
    Buckets buckets;
  };
  struct Writer final : duckdb::LocalSinkState {
    Writer(ClientContext& context, size_t count)
        : keys(context), rows(context), buckets(context, count) {}

    PackedRows keys;
    PackedRows rows;
    BucketWriter buckets;
  };
  struct Reader final : duckdb::LocalSourceState {
    Reader(ClientContext& context, const WindowSpec& spec) : sorter(context, spec) {
      for (const WindowCall& call : spec.calls) {
        calls.emplace_back(context, call, spec.row, spec.input_types, sorter.sorted());
      }
    }

    BucketSorter sorter;
    std::deque<WindowEvaluator> calls;
    size_t cursor = 0;
  };

  Buckets& buckets() const override { return sink_state->Cast<Shared>().buckets; }

  const std::shared_ptr<const WindowSpec> spec_;
};

// The call whose partitions and order serve all those of `node`, if there is one.
const BoundWindowExpression* CommonWindow(const duckdb::LogicalOperator& node) {
  const auto window = [](const auto& call) {
    return &call->template Cast<BoundWindowExpression>();
  };
  const BoundWindowExpression* longest = window(*std::ranges::max_element(
      node.expressions, {}, [&](const auto& call) { return window(call)->orders.size(); }));
  const bool serves_all = std::ranges::all_of(node.expressions, [&](const auto& call) {
    const BoundWindowExpression& own = *window(call);
    const bool unordered =
        own.orders.empty() && own.type == duckdb::ExpressionType::WINDOW_AGGREGATE;
    return own.PartitionsAreEquivalent(*longest) && (unordered || own.KeysAreCompatible(*longest));
  });
  return serves_all && !longest->partitions.empty() ? longest : nullptr;
}

// One partition may have all the rows, and has to be held whole.
bool FitsInMemory(const WindowSpec& spec, size_t rows, const MemoryBudget& memory) {
  constexpr size_t kBytesOfText = 64;
  size_t bytes = kSortBytes;
  for (const duckdb::LogicalType& type : spec.input_types) {
    bytes += type.InternalType() == duckdb::PhysicalType::VARCHAR ? kBytesOfText : 2 * sizeof(Word);
  }
  for (const WindowCall& call : spec.calls) {
    bytes += sizeof(Word) * (call.aggregate ? 1 + call.aggregate->fresh_state.size() : 1);
  }
  return rows < std::min<size_t>(memory.limit() / 3 / bytes, size_t{1} << 31);
}

}  // namespace

void UseOwnWindows(unique_ptr<duckdb::LogicalOperator>& node, size_t rows, duckdb::Binder& binder) {
  const BoundWindowExpression* window = CommonWindow(*node);
  if (window == nullptr) return;
  Replacement input;
  duckdb::LogicalOperator& child = *node->children[0];
  child.ResolveOperatorTypes();
  if (child.types.size() > RowFormat::kMostColumns) return;
  std::vector<size_t> passed;
  for (const duckdb::ColumnBinding& binding : child.GetColumnBindings()) {
    passed.push_back(
        input.Column(duckdb::BoundColumnRefExpression(child.types[passed.size()], binding)));
  }
  const std::vector<size_t> keys = input.Columns(window->partitions);
  std::vector<SortKey> order;
  for (const duckdb::BoundOrderByNode& key : window->orders) {
    order.push_back({input.Column(*key.expression), key.type == duckdb::OrderType::DESCENDING,
                     key.null_order == duckdb::OrderByNullType::NULLS_FIRST});
  }
  std::vector<WindowCall> calls;
  for (const auto& expression : node->expressions) {
    auto call = WindowCall::Make(expression->Cast<BoundWindowExpression>(), input);
    if (!call) return;
    calls.push_back(*std::move(call));
  }
  const duckdb::vector<duckdb::LogicalType>& types = input.types();
  if (types.size() > RowFormat::kMostColumns || !std::ranges::all_of(types, RowFormat::CanHold) ||
      !RowFormat::CanBeKeys(types, keys)) {
    return;
  }
  std::vector<size_t> all(types.size());
  std::iota(all.begin(), all.end(), 0);
  const auto spec = std::make_shared<WindowSpec>(
      types, RowFormat(types, keys), RowFormat(types, std::move(all)), std::move(order),
      std::move(passed), std::move(calls), Buckets::CountFor(rows * types.size()));
  if (!FitsInMemory(*spec, rows, Session::Of(binder.context).memory)) return;
  spec->expressions = std::move(input).Apply<PhysicalWindows>(node, binder, spec);
}

}  // namespace tarn::engine
